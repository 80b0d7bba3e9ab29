import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { expect, test } from 'vitest';
import { actor, nodeTree, release } from '../support/fixtures.mjs';
import { isAlive, living, stateOf, until } from '../support/kernel.mjs';
import { linuxTest, namespaceTest, posixTest, rootTest } from '../support/needs.js';
import { outcomes } from '../support/report.js';
import { NOBODY, withHidepid } from '../support/scenario.js';
import {
  each,
  earlierToken,
  fullPipe,
  inShell,
  linesOf,
  onTerminal,
  outcomesIn,
  proctable,
  signalsSoFar,
  start,
  tokenOf,
} from './support/cli.js';

const { SIGHUP, SIGINT, SIGTERM, SIGUSR2 } = constants.signals;

test('kills the trees that it is given, and no other', async () => {
  const [first, second] = [nodeTree({ children: [{}] }), nodeTree({})];
  const bystander = await nodeTree({}).one('ready');
  const pids = [...(await first.all('ready', 2)), await second.one('ready')];
  const { status, stdout } = await proctable('kill', first.pid, await tokenOf(second.pid));
  expect(status).toBe(0);
  expect(outcomesIn(stdout)).toMatchObject(
    each(pids, process.platform === 'win32' ? 'killed' : 'exited'),
  );
  expect(living([...pids, bystander])).toEqual([bystander]);
});

test('a target that is dead already is a success, and a stranger lives', async () => {
  const pid = await nodeTree({}).one('ready');
  const { status, stdout } = await proctable('kill', earlierToken(await tokenOf(pid)), 2 ** 31 - 1);
  expect([status, outcomesIn(stdout)]).toEqual([0, { [pid]: 'reused', [2 ** 31 - 1]: 'gone' }]);
  expect(isAlive(pid)).toBe(true);
});

test('a token that cannot be checked stops the whole kill', async () => {
  const pid = await nodeTree({}).one('ready');
  const { status, stderr } = await proctable('kill', pid, 'pt9:future');
  expect([status, isAlive(pid)]).toEqual([3, true]);
  expect(stderr).toContain('not a start token that this version can read');
});

posixTest('--signal is sent once, and SIGKILL after --grace', async () => {
  const tree = actor('[ say meek ] record say stubborn');
  const [meek, stubborn] = [await tree.one('meek'), await tree.one('stubborn')];
  const { status, stdout } = await proctable(
    'kill',
    '-s',
    'hup',
    '--grace=400ms',
    '--json',
    stubborn,
  );
  const report = JSON.parse(stdout);
  expect([status, report.escalated]).toEqual([0, true]);
  expect(report.durationMs).toBeGreaterThanOrEqual(400);
  expect(outcomes(report)).toEqual({ [meek]: 'exited', [stubborn]: 'killed' });
  await tree.closed;
  expect(tree.signalsBesideThaws(stubborn)).toEqual([SIGHUP]);
});

posixTest("kill(1)'s -9 and -INT name the signal, and PIDs may come as a list", async () => {
  const tree = actor('record 3*[ say ready ] [ say last ]');
  const [pids, last] = [await tree.all('ready', 3), await tree.one('last')];
  const { stdout } = await proctable('kill', '-9', `${pids[0]},${pids[1]}`, '-p', pids[2]);
  expect([outcomesIn(stdout), living(pids)]).toEqual([each(pids, 'killed'), []]);

  const patient = start(['kill', '-SIGINT', '--grace', 'inf', last]);
  await until(() => tree.signalsBesideThaws(last).length > 0);
  patient.child.kill('SIGINT');
  await patient.ended;
  expect([pids.flatMap((pid) => tree.signalsOf(pid)), tree.signalsBesideThaws(last)]).toEqual([
    [],
    [SIGINT],
  ]);
});

namespaceTest("kill(1)'s negative PIDs are refused, and never taken for a signal", async () => {
  const pid = await actor('setpgid say ready').one('ready');
  for (const args of [
    ['-9', -1],
    ['-9', -pid],
    ['-s', 'TERM', -9, pid],
    ['-9', '--', -pid],
  ]) {
    expect([(await proctable('kill', ...args)).status, isAlive(pid)]).toEqual([2, true]);
  }
});

posixTest('--order holds the children back', async () => {
  const tree = actor('record [ say child ] say root await exit');
  const [root, child] = [await tree.one('root'), await tree.one('child')];
  const kill = start(['kill', '--order', 'root-first', '--grace', 'inf', root]);
  await until(() => tree.signalsBesideThaws(root).length > 0);
  await signalsSoFar(tree, child);
  expect(tree.signalsBesideThaws(child)).toEqual([SIGUSR2]);
  release(root);
  await until(() => tree.signalsOf(child).includes(SIGTERM));
  kill.child.kill('SIGINT');
  expect(outcomesIn((await kill.ended).stdout)).toEqual({ [root]: 'exited', [child]: 'killed' });
});

posixTest(
  '--dry-run names whom the kill then reaches, orphans too, and sends nothing',
  async () => {
    const tree = actor('setsid record [ [ say live ] say dead exit ] [ setsid say live ] say live');
    const [live, dead] = [await tree.all('live', 3), await tree.one('dead')];
    await until(() => stateOf(dead) === 'Z');
    const dry = await proctable('kill', '--dry-run', tree.pid);
    expect(dry.status).toBe(0);
    expect(outcomesIn(dry.stdout)).toEqual({ ...each(live, 'would-kill'), [dead]: 'gone' });
    for (const pid of live) expect(await signalsSoFar(tree, pid)).toEqual([]);

    const real = await proctable('kill', '--signal', '9', tree.pid);
    expect(outcomesIn(real.stdout)).toEqual({ ...each(live, 'killed'), [dead]: 'gone' });
    expect(living(live)).toEqual([]);
  },
);

posixTest('--dry-run does not wake a stopped process', async () => {
  const pid = await actor('say ready stop').one('ready');
  await until(() => stateOf(pid) === 'T');
  const { stdout } = await proctable('kill', '--dry-run', '--json', '-s', 'KILL', pid);
  expect([outcomes(JSON.parse(stdout)), stateOf(pid)]).toEqual([{ [pid]: 'would-kill' }, 'T']);
});

posixTest('--group reaches the groups alone, and checks every leader first', async () => {
  const first = actor('setpgid [ say in ] [ setsid say out ] say in');
  const second = actor('setpgid say in');
  const members = [...(await first.all('in', 2)), await second.one('in')];
  const outsider = await first.one('out');
  const follower = members.find((pid) => pid !== first.pid);

  const refused = await proctable('kill', '--group', second.pid, follower);
  expect(refused.status).toBe(2);
  expect(refused.stderr).toContain(
    `${follower} does not lead a group: it is in group ${first.pid}`,
  );
  const args = ['kill', '--group', first.pid, second.pid, first.pid];
  const dry = await proctable(...args, '--dry-run');
  expect(outcomesIn(dry.stdout)).toEqual(each(members, 'would-kill'));
  expect(linesOf(dry.stdout)).toHaveLength(1 + members.length);

  expect(outcomesIn((await proctable(...args)).stdout)).toEqual(each(members, 'exited'));
  expect(living([...members, outsider])).toEqual([outsider]);
});

posixTest('a group whose leader is gone is listed, and left alone', async () => {
  const tree = actor('setsid [ say orphan ] exit');
  const orphan = await tree.one('orphan');
  await tree.exited;
  for (const flags of [['--dry-run'], []]) {
    const { status, stdout, stderr } = await proctable('kill', ...flags, tree.pid);
    expect(outcomesIn(stdout)).toEqual({ [tree.pid]: 'gone', [orphan]: 'unverified' });
    expect(stderr).toMatch(/cannot verify \d+ \(actor\)\n.*name their PIDs/);
    expect([status, isAlive(orphan)]).toEqual([1, true]);
  }
});

namespaceTest('init, ancestors, 0 and -1 are refused before anyone is signalled', async () => {
  const pid = await actor('setpgid say ready').one('ready');
  const refusals = [[1], [process.pid], [0], [-1], ['--', -1], ['--group', 1], ['--dry-run', 1]];
  const results = await Promise.all(refusals.map((args) => proctable('kill', pid, ...args)));
  expect(results.map(({ status }) => status)).toEqual(refusals.map(() => 2));
  expect(results[1].stderr).toContain('it is an ancestor');
  expect(isAlive(pid)).toBe(true);
});

rootTest("another user's process is denied, as a dry run foresees", async () => {
  const pid = await actor(`uid ${NOBODY} say ready`).one('ready');
  const under = ['setpriv', '--bounding-set=-kill', '--inh-caps=-kill'];
  for (const flag of ['--dry-run', '--grace=0']) {
    const { status, stdout, stderr } = await start(['kill', flag, pid], { under }).ended;
    expect([status, outcomesIn(stdout)]).toEqual([1, { [pid]: 'denied' }]);
    expect(stderr).toBe(`proctable: not permitted to signal ${pid} (actor)\n`);
  }
  expect(isAlive(pid)).toBe(true);
});

const BLINDED = [
  ...withHidepid(2),
  'setpriv',
  `--regid=${NOBODY}`,
  '--clear-groups',
  '--bounding-set=-sys_ptrace',
];

rootTest('a dry run and a list admit that processes may be hidden', async () => {
  for (const args of [['list'], ['kill', '--dry-run', 2 ** 31 - 1]]) {
    const stderr = expect.stringContaining('some processes may be missing');
    expect(await start(args, { under: BLINDED }).ended).toMatchObject({ status: 0, stderr });
  }
});

rootTest('so does watch, before it says that it is ready', async () => {
  const watch = start(['watch'], { under: BLINDED });
  await watch.shows(/watching/);
  expect(watch.output.stderr).toMatch(/^proctable: some processes may be missing/);
});

linuxTest('SIGTERM ends a kill whose report is waiting for room in a pipe', async () => {
  const pid = await actor('say ready').one('ready');
  const { child, ended } = start(['kill', pid], { stdio: ['ignore', fullPipe(), 'ignore'] });
  const isWriting = () => /^\d+ 0x1 /.test(readFileSync(`/proc/${child.pid}/syscall`, 'latin1'));
  await until(() => !isAlive(pid) && isWriting());
  child.kill('SIGTERM');
  expect((await ended).status).toBe('SIGTERM');
});

posixTest('a terminal shows who is left, and Ctrl-C escalates', async () => {
  const tree = actor('[ say meek ] ignore-term say stubborn');
  const [meek, stubborn] = [await tree.one('meek'), await tree.one('stubborn')];
  const kill = onTerminal(['kill', '--grace', '1h', stubborn], { env: { NO_COLOR: '1' } });
  await kill.shows(
    new RegExp(`SIGKILL in \\d+s or on Ctrl-C; waiting for ${stubborn} \\(actor\\)(?!,)`),
  );
  kill.child.stdin.write('\x03');
  const { status, stdout } = await kill.ended;
  const screen = linesOf(stdout.split('\r\x1b[K').at(-1));
  expect(screen.pop()).toMatch(/^1 exited, 1 killed in /);
  expect(outcomesIn(screen.join('\n'))).toEqual({ [meek]: 'exited', [stubborn]: 'killed' });
  expect([status, living([meek, stubborn])]).toEqual([0, []]);
});

posixTest('the terminal also shows a member that is born during the grace', async () => {
  const tree = actor('setsid hold-term say ready await-term [ say late ] exit');
  const kill = onTerminal(['kill', '--grace', 'inf', await tree.one('ready')]);
  await kill.shows(new RegExp(`waiting for ${await tree.one('late')} \\(actor\\)`));
  kill.child.stdin.write('\x03');
  expect((await kill.ended).status).toBe(0);
});

linuxTest('a name reaches the terminal neither while waiting nor in the report', async () => {
  const pid = await actor(['name', '\x1b[2J\u202e', 'ignore-term', 'say', 'ready']).one('ready');
  const kill = onTerminal(['kill', '--grace', 'inf', pid]);
  await kill.shows(/waiting for/);
  kill.child.stdin.write('\x03');
  const { stdout } = await kill.ended;
  // The progress line is drawn again if a tick falls between the SIGKILL and the death.
  const count = (text) => stdout.split(text).length - 1;
  expect(count(String.raw`\x1b[2J\u202e`)).toBe(count('waiting for') + 1);
  expect(stdout).not.toContain('\x1b[2J');
});

posixTest('SIGTERM ends the command, and leaves the tree running', async () => {
  const tree = actor('record say ready');
  const kill = start(['kill', '--grace', 'inf', await tree.one('ready')]);
  await until(() => tree.signalsBesideThaws(tree.pid).length > 0);
  kill.child.kill('SIGTERM');
  expect(await kill.ended).toEqual({ status: 'SIGTERM', stdout: '', stderr: '' });
  await signalsSoFar(tree, tree.pid);
  expect(tree.signalsBesideThaws(tree.pid)).toEqual([SIGTERM, SIGUSR2]);
});

posixTest('a closed pipe does not stop a kill', async () => {
  const pid = await actor('ignore-term say ready').one('ready');
  const under = inShell('{ "$@"; echo "status $?" >&2; } | true');
  const { stderr } = await start(['kill', '--grace', '50ms', pid], { under }).ended;
  expect([stderr, isAlive(pid)]).toEqual(['status 0\n', false]);
});
