import { spawnSync } from 'node:child_process';
import { readFileSync, readSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readDuration } from '../../src/cli/input/values.js';
import { nodeTree } from '../support/fixtures.mjs';
import { isAlive, until } from '../support/kernel.mjs';
import { isWindows, linuxTest } from '../support/needs.js';
import { fullPipe, inShell, linesOf, proctable, start, tokenOf } from './support/cli.js';

const COMMANDS = [
  'list',
  'tree',
  'top',
  'ports',
  'watch',
  'kill',
  'signal',
  'token',
  'status',
  'wait',
  'run',
];
const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

test('--version is that of the package', async () => {
  const { version } = JSON.parse(read('package.json'));
  expect(await proctable('--version')).toEqual({ status: 0, stdout: `${version}\n`, stderr: '' });
});

test('the overview goes to stdout when asked for, and to stderr when nothing is', async () => {
  const asked = await proctable('--help');
  expect(asked).toMatchObject({ status: 0, stderr: '' });
  for (const name of COMMANDS) expect(asked.stdout).toContain(`\n  ${name} `);
  expect(await proctable()).toEqual({ status: 2, stdout: '', stderr: asked.stdout });
  expect((await proctable('help', 'kill')).stdout).toMatch(/^Usage: proctable kill/);
});

test.each(COMMANDS)(
  'the help of %s fits, and it and the manual have every option',
  async (name) => {
    const [help, refusal] = await Promise.all([proctable(name, '-h'), proctable(name, '--bogus')]);
    expect(help).toMatchObject({ status: 0, stdout: expect.stringContaining('Examples:') });
    expect(linesOf(help.stdout).filter((line) => line.length > 80)).toEqual([]);
    const options = linesOf(refusal.stderr)[1].match(/--(?!help)[a-z-]+/g);
    for (const option of options) {
      expect(help.stdout).toContain(option);
      expect(read('docs/command-line.md')).toContain(option);
    }
  },
);

test("a variable's value is in no complaint", async () => {
  for (const args of [['=hunter2'], ['A=1', 'TOKEN=hunter2'], ['A=1', 'URL=db://hunter2:5432']]) {
    const { status, stderr } = await proctable('list', '--env', ...args);
    expect([status, stderr]).toEqual([2, expect.stringContaining('--env')]);
    expect(stderr).not.toContain('hunter2');
  }
});

test('a bad command line names the cause, and nothing is signalled', async () => {
  const pid = await nodeTree({}).one('ready');
  const cases = [
    [['kil', pid], 'unknown command "kil"'],
    [['constructor'], 'unknown command "constructor"'],
    [['kill'], 'no target'],
    [['kill', pid, '--dryrun'], 'unknown option "--dryrun"'],
    [['kill', pid, '--dry-run=no'], '--dry-run takes no value'],
    [['kill', pid, '-9'], 'One signal goes before the targets'],
    [['kill', '-HUP', pid], isWindows ? 'not supported on Windows' : "use 'proctable signal HUP'"],
    [['kill', '-0', pid], "use 'proctable status'"],
    [['kill', '-TREM', pid], 'must be a signal such as TERM, SIGINT or 9, not "TREM"'],
    [['kill', `${pid},`], 'is not a PID or a token'],
    [['list', 'node'], 'use --name node.'],
    [['kill', ':3000'], 'use --port 3000.'],
    [['wait', 'node server.js'], 'use --command "node server.js".'],
    [['tree', 'RUN_ID=7'], 'use --env RUN_ID=VALUE.'],
    [['ports', ':3000'], 'Name a port with --port'],
    [['list', '--user', 2 ** 32], '--user must be a name, or an id'],
    [['list', '--name', ''], '--name must not be empty'],
    // What a shell makes of "$A $B", `$APP -9` and "$DIR/" when they are not set.
    [['list', '--command', ' '], '--command must not be empty'],
    [['kill', '--dry-run', '--command', '-9'], 'write --command=TEXT'],
    ...(isWindows ? [] : [[['list', '--cwd', '/'], 'not be the root folder']]),
    [['list', '--env', 'RUN_ID='], '--env must be NAME=VALUE'],
    [['list', '--env', 'A=1', '--env', 'A=2'], '--env names A twice'],
    [['list', '--name', 'a', '--name', 'b'], '--name can be given only once'],
    [['list', '--port', '80,70000'], '--port must be a port from 1 to 65535, not "70000"'],
    [['list', pid, '--user', 'root'], '--user cannot be combined with a target'],
    [['signal'], 'no signal'],
    [['signal', 'TERM'], 'no target'],
    [['signal', 'TREM', pid], 'the first argument must be a signal'],
    [['list', '--sort', '-colour'], 'unknown column "colour"'],
    [['kill', pid, '--grace'], '--grace needs a value'],
    [['kill', pid, '--grace', '--dry-run'], '--grace needs a value'],
    [['kill', pid, '--grace', '2 weeks'], '--grace must be a duration'],
    [['kill', pid, '--order', 'up'], 'one of together, root-first, leaves-first, not "up"'],
    [['kill', pid, '-s', 'TREM'], '-s must be a signal'],
    [['kill', pid, '--signal', '0'], '--signal must be a signal'],
    [['kill', pid, 'server.pid'], 'Name a PID file with --pidfile'],
    [['kill', pid, ''], '"" is not a PID or a token'],
    [['kill', pid, '4294967297'], 'a PID must be from 1 to 2147483647'],
    [['status', pid, pid], 'one target only'],
    [['list', '-o', 'pid,colour'], 'unknown column "colour"'],
    [['watch', '--interval', '0'], '--interval must be finite and more than zero'],
    [['status', '\x1b[2J\u202e'], '"\\u001b[2J\\u202e"'],
  ];
  const results = await Promise.all(cases.map(([args]) => proctable(...args)));
  for (const [index, [, cause]] of cases.entries()) {
    expect(results[index]).toEqual({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining(cause),
    });
    expect(results[index].stderr).toMatch(/^proctable: .*\n(\S.*\n)?$/);
  }
  expect(isAlive(pid)).toBe(true);
});

test('durations', () => {
  const texts = ['500ms', '2s', '2', '.5', '1.5m', '1h', '1d', '0', 'inf'];
  const expected = [500, 2000, 2000, 500, 90_000, 3_600_000, 86_400_000, 0, Infinity];
  expect(texts.map((text) => readDuration(text, '--grace'))).toEqual(expected);
  for (const text of ['', 's', '-1', '1e3', '1,5s', '1m30s', '0x10', 'NaN']) {
    expect(() => readDuration(text, '--grace')).toThrow('--grace must be a duration');
  }
});

test('a closed pipe is a quiet end, which keeps the status', async () => {
  const closed = (args) => {
    const { child, ended } = start(args);
    child.stdout.destroy();
    return ended;
  };
  expect(await closed(['list'])).toMatchObject({ status: 0, stderr: '' });
  expect(await closed(['status', 2 ** 31 - 1])).toMatchObject({ status: 1, stderr: '' });
});

linuxTest('output waits for room in a pipe that does not block', async () => {
  const pipe = fullPipe();
  // As a fourth descriptor, because Node makes a child's first three block.
  const options = { stdio: ['ignore', 'ignore', 'ignore', pipe], under: inShell('exec "$@" >&3') };
  const { child, ended } = start(['token', process.pid], options);
  const polls = () => spawnSync('grep', ['-rqsE', '^tfd: +1 ', `/proc/${child.pid}/fdinfo`]);
  await until(() => polls().status === 0);
  const buffer = Buffer.alloc(2 ** 21);
  readSync(pipe, buffer);
  expect((await ended).status).toBe(0);
  expect(buffer.toString('latin1', 0, readSync(pipe, buffer))).toBe(
    `${await tokenOf(process.pid)}\n`,
  );
});

linuxTest('a full disk is not a quiet end', async () => {
  const { ended } = start(['token', process.pid], { under: inShell('"$@" > /dev/full') });
  const stderr = 'proctable: cannot write the output: no space left on device\n';
  expect(await ended).toMatchObject({ status: 3, stderr });
});
