// The public API, over the real glue and the macOS back end, on the machine in world.cc.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';

const api = createRequire(import.meta.url)(process.argv[2]);
const TREE = 5_000_000;
const ZOMBIES = 6_000_000;

test('rows and tokens', async () => {
  const table = await api.snapshotAsync({ root: TREE, include: ['argv', 'cpuTimeMs'] });
  const row = table.get(TREE);
  assert.deepEqual([table.size, row.sid, row.argv, row.cpuTimeMs], [3, TREE, ['', 'é'], 1500]);
  assert.equal(Math.round(row.startTime / 1000), 1_700_000_001);
  assert.equal(table.get(TREE + 2).argv, null);
  assert.equal(api.status(row.startToken), 'alive');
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
