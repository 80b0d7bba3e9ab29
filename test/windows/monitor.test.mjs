import assert from 'node:assert/strict';
import { createSampler, killTree, snapshot, track, watch } from 'proctable';
import { ascending, isAlive, pidsOf, startChain, test } from './support.mjs';

test('a sampler agrees with a snapshot as processes come and go', async (t) => {
  const sampler = createSampler({ include: ['name'] });
  t.after(() => sampler.close());
  const first = sampler.snapshot();
  const { rows, behead } = await startChain(t, 1);

  assert.equal(first.get(rows[0]), undefined);
  for (const row of rows) assert.deepEqual(sampler.snapshot().get(row), snapshot().get(row.pid));
  const limited = createSampler({ pids: pidsOf(rows), include: ['name'] });
  assert.deepEqual(pidsOf(limited.snapshot().rows), ascending(pidsOf(rows)));
  await behead();
  assert.equal(sampler.snapshot().get(rows[0]), undefined);
  assert.deepEqual(sampler.snapshot().get(rows[1]), rows[1]);
});

test('watch reports a birth, and follows an orphan to its exit', async (t) => {
  const { child, fork, behead } = await startChain(t, 0);
  const updates = watch({ root: child, intervalMs: 20 })[Symbol.asyncIterator]();
  t.after(() => updates.return());
  async function next(kind) {
    for (;;) {
      const { value } = await updates.next();
      if (value[kind].length > 0) return pidsOf(value[kind]);
    }
  }

  assert.deepEqual(await next('started'), [child.pid]);
  const born = await fork();
  assert.deepEqual(await next('started'), [born.pid]);
  await behead();
  assert.deepEqual(await next('exited'), [child.pid]);
  assert.ok(isAlive(born.pid));
  process.kill(born.pid);
  assert.deepEqual(await next('exited'), [born.pid]);
});

test('watch reads arguments off the main thread, and may be ended meanwhile', async (t) => {
  const { child } = await startChain(t, 0);
  const { argv } = snapshot({ pids: [child], include: ['argv'] }).rows[0];
  for (const scope of [{}, { pids: [child] }, { root: child }]) {
    const [kept, ended] = [1, 2].map(() => watch({ ...scope, include: ['argv'] }));
    const coming = [kept.next(), ended.next()];
    for (let count = 0; count < 100; count++) await null;
    await ended.return();
    const [update, last] = await Promise.all(coming);
    assert.deepEqual(update.value.table.get(child.pid).argv, argv);
    assert.equal(last.done, true);
    await kept.return();
  }
});

test('track kills what a dead root left, even a child that no scan saw', async (t) => {
  const { child, pids, fork, behead } = await startChain(t, 1);
  const tree = track(child, { pollMs: 600_000 });
  t.after(() => tree.release());
  const late = await fork();
  await behead();

  const orphans = ascending([pids[1], late.pid]);
  assert.deepEqual(ascending(pidsOf(tree.members())), orphans);
  await tree.kill();
  assert.deepEqual(orphans.filter(isAlive), []);
});

test('a saved tree can be killed after its root has gone', async (t) => {
  const { child, pids, behead } = await startChain(t, 2);
  const tree = track(child);
  const saved = JSON.stringify(tree);
  tree.release();
  await behead();

  await killTree(JSON.parse(saved));
  assert.deepEqual(pids.filter(isAlive), []);
});
