import assert from 'node:assert/strict';
import { basename } from 'node:path';
import { capabilities, identify, snapshot, snapshotAsync, status } from 'proctable';
import { ascending, copyOfNode, evaluate, pidsOf, startChain, test } from './support.mjs';

test('the addon loads, with race-free signals', () => {
  assert.deepEqual(capabilities(), { available: true, raceFreeSignals: true });
});

test('a snapshot describes a real tree', async (t) => {
  const before = Date.now();
  const { pids } = await startChain(t, 2);
  const table = snapshot();

  assert.equal(table.complete, true);
  assert.deepEqual(pidsOf(table), ascending([...new Set(pidsOf(table))]));
  assert.equal(table.get(0), undefined);
  assert.deepEqual(pidsOf(table.descendants(pids[0])), pids.slice(1));
  assert.deepEqual(pidsOf(table.ancestors(pids[2])).slice(0, 3), [pids[1], pids[0], process.pid]);

  const { startTime, startToken, ...rest } = table.get(pids[1]);
  const name = basename(process.execPath);
  assert.deepEqual(rest, {
    pid: pids[1],
    ppid: pids[0],
    pgid: null,
    sid: null,
    zombie: false,
    name,
  });
  assert.match(startToken, /^[!-~]+$/);
  assert.ok(startTime > before - 1000 && startTime < Date.now() + 1000, `started at ${startTime}`);
});

test('every way to read a process gives the same row', async (t) => {
  const { pids, rows } = await startChain(t, 2);
  const sorted = rows.toSorted((a, b) => a.pid - b.pid);
  const ours = (table) => table.rows.filter(({ pid }) => pids.includes(pid));
  // Past some number of PIDs, one list is read in place of a lookup for each.
  const unused = Array.from({ length: 200 }, (_, i) => 0x7000_0000 + 4 * i);

  assert.deepEqual(ours(snapshot()), sorted);
  assert.deepEqual(ours(await snapshotAsync()), sorted);
  assert.deepEqual(snapshot({ pids }).rows, sorted);
  assert.deepEqual(snapshot({ pids: [...pids, ...unused] }).rows, sorted);
  assert.deepEqual(snapshot({ root: pids[0] }).rows, sorted);
  assert.deepEqual(pidsOf(snapshot({ root: pids[1] })), ascending(pids.slice(1)));
});

test('Toolhelp32 gives the same rows and tokens', async (t) => {
  const { pids } = await startChain(t, 1, { node: copyOfNode('道具.exe') });
  const before = snapshot();
  const { rows } = evaluate('api.snapshot()', { env: { PROCTABLE_TOOLHELP: '1' } });
  const lasting = rows.filter(({ pid }) => before.get(pid) && status(before.get(pid)) === 'alive');

  for (const pid of [process.pid, ...pids]) assert.ok(pidsOf(lasting).includes(pid));
  for (const row of lasting) assert.deepEqual(row, before.get(row.pid));
});

test('names are right in any script', async (t) => {
  for (const name of ['узел-ノード-عقدة.exe', 'nœud 🌳.exe']) {
    const { pids } = await startChain(t, 0, { node: copyOfNode(name) });
    assert.equal(snapshot().get(pids[0]).name, name);
    assert.equal(identify(pids[0]).name, name);
  }
});

test('the addon loads in a host that is not called node.exe', () => {
  const node = copyOfNode('editor.exe');
  assert.equal(evaluate('api.identify(process.pid).name', { node }), 'editor.exe');
});

test('a PID that differs in the bits that Windows ignores is nobody', () => {
  assert.equal(identify(process.pid + 1), null);
  assert.equal(snapshot({ pids: [process.pid + 3] }).size, 0);
});

test('a token follows its process from life to death, in any other process', async (t) => {
  const { rows, behead } = await startChain(t, 0);
  const expression = `api.status(${JSON.stringify(rows[0].startToken)})`;
  assert.equal(evaluate(expression), 'alive');
  await behead();
  // Which one depends on who still holds a handle, and on who has had the PID since.
  assert.match(evaluate(expression), /^(gone|zombie|reused)$/);
  assert.equal(snapshot().get(rows[0]), undefined);
});
