// These choose processes by name, port and user, so they run only in the PID namespace.
import { spawn } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { constants } from 'node:os';
import { dirname } from 'node:path';
import { expect } from 'vitest';
import { bindOnce, clientOf, supervisedServer, takenPort, udpServer } from '../compat/servers.js';
import { ACTOR, actor, listenTo } from '../support/fixtures.mjs';
import { living } from '../support/kernel.mjs';
import { namespaceTest, rootTest } from '../support/needs.js';
import { NOBODY } from '../support/scenario.js';
import {
  cellsOf,
  each,
  inShell,
  outcomesIn,
  proctable,
  signalsSoFar,
  start,
} from './support/cli.js';
import { scratchPath } from './support/install.js';

const NO_MATCH = { status: 1, stdout: '', stderr: expect.stringContaining('no process matches') };
// Root without its capabilities may not look into another user's process.
const UNPRIVILEGED = ['setpriv', '--bounding-set=-all', '--inh-caps=-all'];

async function listed(...selectors) {
  const { stdout } = await proctable('list', '-o', 'pid=', ...selectors);
  return (stdout.match(/\d+/g) ?? []).map(Number);
}

rootTest('each selector chooses, and together they all must hold', async () => {
  const folder = scratchPath('app');
  mkdirSync(folder);
  const run = (script, env, cwd) => actor(`${script} say ready`, { env, cwd }).one('ready');
  const first = await run('name quokka', { RUN_ID: '7', SHARD: 'a=b' }, folder);
  const second = await run(`name quokka uid ${NOBODY}`, { RUN_ID: '77' });
  const third = await run('name quokkas', { RUN_ID: '7' });
  const cases = [
    [
      ['--name', 'quokka'],
      [first, second],
    ],
    [
      ['--command', 'actor name quokka'],
      [first, second, third],
    ],
    [['--name', 'quokka', '-u', NOBODY], [second]],
    [['--name', 'quokka', '--user', 'root'], [first]],
    [
      ['--env', 'RUN_ID=7'],
      [first, third],
    ],
    [['--env', 'RUN_ID', '--env', 'SHARD=a=b'], [first]],
    [['--cwd', dirname(folder)], [first]],
    [['--file', folder], [first]],
    [['--name', 'quokkas', '--ppid', process.pid], [third]],
    [['--name', 'quokkas', '-P', first], []],
    [['--name', 'quokkas', '--older-than', '0'], [third]],
    [['--name', 'quokkas', '--older-than', '1h'], []],
  ];
  const results = await Promise.all(cases.map(([selectors]) => listed(...selectors)));
  expect(results.map((pids) => new Set(pids))).toEqual(cases.map(([, pids]) => new Set(pids)));
});

namespaceTest('kill --port frees the ports, and leaves a client alone', async () => {
  const [server, udp] = [actor('listen 2*[ say ready ] say ready'), await udpServer()];
  const [port, pids] = [await server.one('port'), [...(await server.all('ready', 3)), udp.pid]];
  const client = await clientOf(port);
  const { status, stdout } = await proctable('kill', '--port', `${port},${udp.port}`);
  expect([status, outcomesIn(stdout)]).toEqual([0, each(pids, 'exited')]);
  expect([living([...pids, client]), await bindOnce(port)]).toEqual([[client], port]);
});

namespaceTest('kill --port spares a UDP client that has the same number', async () => {
  const server = actor('listen');
  const port = await server.one('port');
  const udp = await udpServer(port);
  expect(await listed('--port', port, '--protocol', 'udp', '--address', 'localhost')).toEqual([
    udp.pid,
  ]);
  expect(await listed('--port', port, '--address', '[::1]')).toEqual([]);
  expect(await proctable('kill', '--port', port)).toMatchObject({ status: 0, stderr: '' });
  expect(living([server.pid, udp.pid])).toEqual([udp.pid]);
});

namespaceTest('kill --port succeeds on a free port, and on no other that it leaves', async () => {
  const [free, held] = [await bindOnce(), await actor('listen').one('port')];
  for (const flags of [[], ['--group'], ['--dry-run'], ['--name', 'actor']]) {
    expect(await proctable('kill', '--port', free, ...flags)).toEqual({
      status: 0,
      stdout: '',
      stderr: '',
    });
  }
  expect(JSON.parse((await proctable('kill', '--json', '--port', free)).stdout).processes).toEqual(
    [],
  );
  expect(await proctable('kill', '--port', held, '--name', 'quokka')).toEqual(NO_MATCH);

  const { pid, port } = await takenPort(await actor('listen').one('port'));
  const taken = { status: 1, stderr: expect.stringContaining(`port ${port} is taken`) };
  for (const command of ['kill', 'list', 'ports']) {
    expect(await proctable(command, '--port', port)).toMatchObject(taken);
  }
  expect(await proctable('kill', '--port', `${held},${port}`)).toMatchObject(taken);
  expect([living([pid]), await bindOnce(held)]).toEqual([[pid], held]);
});

namespaceTest('kill --port names the server that a supervisor has started again', async () => {
  const { port, servers } = await supervisedServer();
  const { status, stderr } = await proctable('kill', '--port', port);
  const [first, second] = await servers(2);
  expect([status, living([first, second])]).toEqual([1, [second]]);
  expect(stderr).toContain(`port ${port} is in use again, by ${second} (node)`);
});

namespaceTest('kill --port names a new server that is slow to listen after its bind', async () => {
  const port = await bindOnce();
  const script = `use Socket; alarm 60; $| = 1; socket(S, PF_INET, SOCK_STREAM, 0);
    bind(S, sockaddr_in(${port}, INADDR_LOOPBACK)); 1 until (times)[0] > 0.05;
    listen(S, 1); print "server $$\\n"; sleep 60`;
  const supervisor = listenTo(
    spawn('sh', ['-c', 'exec 2>&-; "$@"; "$@"; exit', 'sh', 'perl', '-e', script]),
  );
  await supervisor.one('server');
  const { stderr } = await proctable('kill', '--port', port);
  expect(stderr).toContain(`in use again, by ${(await supervisor.all('server', 2))[1]} (perl)`);
});

namespaceTest("the rest of the caller's pipeline is no match", async () => {
  const under = inShell('{ "$@"; echo $?; } | { cat; echo next; }');
  for (const command of ['kill', 'wait']) {
    const { stdout } = await start([command, '--command', 'wombat'], { under }).ended;
    expect(stdout).toBe('1\nnext\n');
  }
});

namespaceTest('a selector that cannot be meant is a usage error', async () => {
  for (const [selectors, cause] of [
    [['--protocol', 'tcp'], '--protocol needs --port'],
    [['--address', '::1'], '--address needs --port'],
    [['--port', '80', '--address', 'example.com'], 'an IP address'],
    [['--ppid', '0'], '--ppid must be'],
    [['--file', '/'], 'root folder'],
    [['--cwd', '/proc/self/root'], 'root folder'],
    [['--file', scratchPath('missing')], 'does not exist'],
  ]) {
    expect(await proctable('kill', '--dry-run', ...selectors)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(cause),
    });
  }
});

namespaceTest('tree, signal and wait take selectors too', async () => {
  const tree = actor('record [ name leaf say leaf ] name quokka say root');
  const [root, leaf] = [await tree.one('root'), await tree.one('leaf')];
  const drawn = await proctable('tree', '-o', 'name=', '--name', 'quokka');
  expect(drawn.stdout).toBe('quokka\n└─ leaf\n');
  await proctable('signal', 'HUP', '--name', 'leaf');
  expect([await signalsSoFar(tree, leaf), await signalsSoFar(tree, root)]).toEqual([
    [constants.signals.SIGHUP],
    [],
  ]);
  const { status, stderr } = await proctable('wait', '--timeout', '0', '--name', 'leaf');
  expect([status, stderr]).toEqual([124, `proctable: timed out waiting for ${leaf} (leaf)\n`]);
});

namespaceTest('no match is status 1, and the shell that typed the words is no match', async () => {
  const under = inShell('"$@"; exit $?');
  for (const command of [['list'], ['tree'], ['kill'], ['signal', 'TERM'], ['wait']]) {
    expect(await start([...command, '--command', 'wombat'], { under }).ended).toEqual(NO_MATCH);
  }
});

rootTest('a selector that could not see everything says so', async () => {
  const env = { ...process.env, RUN_ID: '7' };
  await actor(`uid ${NOBODY} say ready`, { env }).one('ready');
  const own = await actor(['exec', ...UNPRIVILEGED, ACTOR, 'say', 'ready'], { env }).one('ready');
  const { status, stdout, stderr } = await start(['list', '--json', '--env', 'RUN_ID=7'], {
    under: UNPRIVILEGED,
  }).ended;
  expect(JSON.parse(stdout)).toMatchObject({ complete: false, rows: [{ pid: own }] });
  expect([status, stderr]).toEqual([0, expect.stringContaining('could not be checked')]);
});

rootTest("another user's port is never reported as free", async () => {
  const server = actor(`uid ${NOBODY} listen`);
  const port = await server.one('port');
  const run = (command) => start([command, '--port', port], { under: UNPRIVILEGED }).ended;
  expect(await run('kill')).toMatchObject({ status: 3, stderr: expect.stringContaining('in use') });
  const { status, stdout, stderr } = await run('ports');
  expect(cellsOf(stdout)).toEqual([[`${port}`, 'tcp', '127.0.0.1', '-', '-', '-']]);
  expect([status, stderr]).toEqual([0, expect.stringContaining('may not see who holds')]);
});

namespaceTest('ports lists each holder, of everyone or of a tree', async () => {
  const [tree, udp] = [actor('[ listen [ say holder ] say holder ]'), await udpServer()];
  const [port, holders] = [
    await tree.one('port'),
    (await tree.all('holder', 2)).sort((a, b) => a - b),
  ];
  const lines = async (...args) =>
    cellsOf((await proctable('ports', ...args)).stdout).map((cells) => cells.slice(0, 4).join(' '));
  const [tcpLines, udpLine] = [
    holders.map((pid) => `${port} tcp 127.0.0.1 ${pid}`),
    `${udp.port} udp 127.0.0.1 ${udp.pid}`,
  ];
  expect(await lines()).toEqual(expect.arrayContaining([...tcpLines, udpLine]));
  expect(await lines(tree.pid)).toEqual(tcpLines);
  expect(await lines('--protocol', 'udp', '--port', udp.port)).toEqual([udpLine]);
  expect(JSON.parse((await proctable('ports', '--json', udp.pid)).stdout)).toMatchObject([
    { protocol: 'udp', port: udp.port, holders: [{ pid: udp.pid }] },
  ]);
  expect((await proctable('ports', '--port', await bindOnce())).status).toBe(1);
  expect((await proctable('ports', 2 ** 31 - 1)).status).toBe(1);
});

namespaceTest('ports suggests --port for a number that may have been meant as one', async () => {
  // The PIDs of a new namespace are low.
  const [unused, pid] = [65_535, await actor('say ready').one('ready')];
  const advice = (number) => expect.stringContaining(`use --port ${number}.`);
  expect(await proctable('ports', unused)).toMatchObject({ status: 1, stderr: advice(unused) });
  expect(await proctable('ports', pid)).toMatchObject({ status: 0, stderr: advice(pid) });
  const server = actor('listen');
  await server.one('port');
  for (const args of [[server.pid], ['--pid', pid], [unused + 1]]) {
    expect((await proctable('ports', ...args)).stderr).not.toContain('--port');
  }
});
