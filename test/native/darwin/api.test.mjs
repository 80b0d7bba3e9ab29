// The public API, over the real glue and the macOS back end, on the machine in world.cc.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';

const api = createRequire(import.meta.url)(process.argv[2]);
const TERMINAL = 4_500_000;
const LOGIN = TERMINAL + 1;
const TREE = 5_000_000;
const LAUNCHER = 5_500_000;
const ZOMBIES = 6_000_000;
const SERVER = 7_000_000;
const BOOT = '0a1b2c3d4e5f60718293a4b5c6d7e8f9';

test('rows and tokens', async () => {
  const table = await api.snapshotAsync({ root: TREE, include: ['argv', 'cpuTimeMs'] });
  const row = table.get(TREE);
  assert.deepEqual([table.size, row.sid, row.argv, row.cpuTimeMs], [3, TREE, ['', 'é'], 1500]);
  assert.equal(Math.round(row.startTime / 1000), 1_700_000_001);
  assert.equal(table.get(TREE + 2).argv, null);
  assert.equal(api.status(row.startToken), 'alive');
});

test('usage, names and variables', () => {
  const expected = {
    systemTimeMs: 500,
    childCpuTimeMs: 4500,
    footprintBytes: 6 * 2 ** 30,
    descriptors: 3,
    nice: 0,
    tty: null,
    program: 'sh',
  };
  const table = api.snapshot({
    root: TREE,
    include: Object.keys(expected),
    env: ['SECRET', 'UNSET'],
  });
  const [ours, setuid] = [table.get(TREE), table.get(TREE + 2)];
  assert.deepEqual(ours, { ...ours, ...expected, env: ours.env });
  assert.deepEqual({ ...ours.env }, { SECRET: '1' });
  assert.deepEqual([setuid.footprintBytes, setuid.env, setuid.program], [null, null, 'sh']);
});

test('a token from across the wall of a sandbox is foreign, and its process is left alone', async () => {
  const [version, pid, start, boot] = api.identify(TREE).startToken.split(':');
  assert.equal(boot, process.env.FAKE_XNU_SANDBOX ? '' : BOOT);
  const across = [version, pid, start, boot ? '' : BOOT, ''].join(':');
  assert.equal(api.status(across), 'foreign');
  await assert.rejects(api.killTree(across), { code: 'EUNVERIFIED' });
  assert.equal(api.status(TREE), 'alive');
});

// It is an ancestor of the caller in every other test too.
test('a protected login is listed without its details, and hides none of the ancestors', async () => {
  const details = ['argv', 'exe', 'cwd', 'cpuTimeMs', 'footprintBytes', 'descriptors', 'threads'];
  const table = api.snapshot({ include: [...details, 'program'], env: ['SECRET'] });
  const login = table.get(LOGIN);
  assert.deepEqual([table.complete, login.name, api.status(login)], [true, 'login', 'alive']);
  for (const column of [...details, 'env']) assert.equal(login[column], null, column);
  const above = table.ancestors(process.pid).map(({ pid }) => pid);
  assert.deepEqual(above.slice(0, 4), [process.ppid, LOGIN, TERMINAL, 1]);

  for (const name of ['login', 'Terminal']) assert.equal(api.find({ name }).size, 0);
  for (const pid of [LOGIN, TERMINAL]) {
    await assert.rejects(api.killTree(pid), { message: /an ancestor of the caller/ });
    assert.equal(api.status(pid), 'alive');
  }
});

test('EPERM from a group of zombies means gone', () => {
  assert.equal(api.signalGroup(ZOMBIES, 'SIGTERM'), 'gone');
});

test('a tree dies with its stubborn, setuid and orphaned members', async () => {
  const exit = api.waitForExit(TREE + 1);
  const { processes } = await api.killTree(TREE, { graceMs: 50 });
  await exit;
  const outcomes = Object.fromEntries(processes.map(({ pid, outcome }) => [pid - TREE, outcome]));
  assert.deepEqual(outcomes, { 0: 'exited', 1: 'killed', 2: 'exited', 3: 'exited' });
  assert.equal(api.status(TREE + 4), 'alive');
});

test("a daemon dies with the process that forked it, and another's lives", async () => {
  await api.killTree(LAUNCHER);
  assert.deepEqual([api.status(LAUNCHER + 1), api.status(LAUNCHER + 2)], ['zombie', 'alive']);
});

test('a port is found and freed, and its server tells how it ended', async () => {
  const pidsOf = (rows) => [...rows].map(({ pid }) => pid - SERVER);
  const [listener] = await api.listenersAsync({ root: SERVER });
  assert.deepEqual(
    [listener.address, listener.port, pidsOf(listener.holders)],
    ['::', 3000, [0, 1]],
  );
  assert.deepEqual(pidsOf(api.find({ name: 'server', env: { RUN_ID: '1' } })), [0]);
  assert.throws(() => api.find({ port: 5353 }), { code: 'EACCES' });

  const status = api.waitForExit(SERVER + 1, { status: true });
  await api.killTree(api.find({ port: 3000 }).rows);
  assert.deepEqual(await status, { exitCode: null, signal: 'SIGTERM' });
  assert.deepEqual([api.listeners({ port: 3000 }), api.status(SERVER + 2)], [[], 'alive']);
});

test("the port of a user-space flow is freed, and another flow's owner lives", async () => {
  const ports = () => api.listeners({ protocol: 'tcp' }).map(({ port }) => port);
  assert.deepEqual(ports(), [4000, 4001]);
  await api.killTree(api.find({ port: 4001 }).rows);
  assert.deepEqual([ports(), api.status(SERVER + 4)], [[4000], 'alive']);
});

test("a folder's users die, and its watcher and its neighbour live", async () => {
  const WORKER = 8_000_000;
  const found = await api.findAsync({ file: '/usr/lib' });
  // Root's processes will not show their files.
  assert.deepEqual([found.size, found.complete], [2, false]);
  assert.equal(api.find({ cwd: '/usr/lib' }).size, 1);
  await api.killTree(found.rows);
  const states = [0, 1, 2, 3].map((offset) => api.status(WORKER + offset));
  assert.deepEqual(states, ['zombie', 'zombie', 'alive', 'alive']);
});

test('there are no orphans to reap or adopt', () => {
  api.reapOrphans().close();
  assert.throws(() => api.reapOrphans({ adopt: true }), { code: 'ENOTSUP' });
});
