import { setTimeout as pause } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { createSampler, snapshot, watch } from '../../src/index.js';
import { actor, nodeTree, release } from '../support/fixtures.mjs';
import { isAlive, openDescriptors, stateOf, until } from '../support/kernel.mjs';
import { linuxTest, posixTest } from '../support/needs.js';

const pids = (rows) => rows.map(({ pid }) => pid);
const next = async (updates) => (await updates.next()).value;

async function nextWith(updates, key, pid) {
  for (;;) {
    const update = await next(updates);
    if (update[key].some((entry) => (entry.after ?? entry).pid === pid)) return update;
  }
}

test('the first update has everything started, and later ones the starts and exits', async () => {
  const updates = watch({ intervalMs: 5 });
  const first = await next(updates);
  expect(first).toMatchObject({ started: first.table.rows, changed: [] });
  expect(first.table.get(process.pid).name).toBeTypeOf('string');

  const child = nodeTree({ exitOnInput: true });
  await nextWith(updates, 'started', child.pid);
  child.child.stdin.write('\n');
  await nextWith(updates, 'exited', child.pid);
  await child.exited;
  expect(pids((await next(updates)).exited)).not.toContain(child.pid);
  await updates.return();
});

test("an update's table is of its own time, however late it is asked for", async () => {
  const leaving = nodeTree({ exitOnInput: true });
  await leaving.one('ready');
  const updates = watch({ intervalMs: 1, maxAgeMs: 600_000 });
  await next(updates);
  const update = await next(updates);
  const cameAt = Date.now();
  leaving.child.stdin.write('\n');
  await leaving.exited;
  await nextWith(updates, 'exited', leaving.pid);
  await updates.return();

  const copy = { ...update };
  expect(Object.keys(copy)).toEqual(['table', 'started', 'exited', 'changed']);
  expect(copy.table.get(leaving.pid).zombie).toBe(false);
  expect(copy.table.takenAt).toBeLessThanOrEqual(cameAt);
  expect(JSON.parse(JSON.stringify(update)).table).toEqual(copy.table.toJSON());
  expect(Object.assign(update, { table: null }).table).toBeNull();
});

test('an abort ends the loop in the middle of an interval, or before it begins', async () => {
  const abort = new AbortController();
  let count = 0;
  for await (const _ of watch({ intervalMs: 600_000, signal: abort.signal })) {
    count++;
    setImmediate(() => abort.abort());
  }
  for await (const _ of watch({ signal: abort.signal })) count++;
  expect(count).toBe(1);
});

linuxTest('break frees its handles', async () => {
  const held = () => openDescriptors().filter((link) => link.endsWith('/stat')).length;
  for await (const _ of watch()) {
    expect(held()).toBeGreaterThan(0);
    break;
  }
  expect(held()).toBe(0);
});

test('a slow consumer finds no queue of ticks', async () => {
  const updates = watch({ intervalMs: 50, root: process.pid });
  await next(updates);
  await pause(300);
  const began = performance.now();
  await Promise.all([next(updates), next(updates), next(updates)]);
  expect(performance.now() - began).toBeGreaterThanOrEqual(99);
  await updates.return();
});

posixTest('with root it follows a member that is reparented, and what that starts', async () => {
  await actor('say stranger').one('stranger');
  const tree = actor('[ say orphan await [ say late ] ] say root await exit');
  const [root, orphan] = [await tree.one('root'), await tree.one('orphan')];
  const updates = watch({ root, intervalMs: 5 });
  expect(pids((await next(updates)).started).sort()).toEqual([root, orphan].sort());

  release(root);
  await tree.exited;
  const update = await next(updates);
  expect(pids(update.exited)).toEqual([root]);
  expect(update.changed).toMatchObject([{ before: { pid: orphan, ppid: root } }]);

  release(orphan);
  const late = await tree.one('late');
  expect(pids((await next(updates)).table.rows).sort()).toEqual([orphan, late].sort());
  await updates.return();
});

posixTest("with root it follows an orphan that it never saw under the root's care", async () => {
  const tree = actor('say root await [ [ say orphan await exit ] exit ] exit', { detached: true });
  const root = await tree.one('root');
  const updates = watch({ root, intervalMs: 1 });
  const sampler = createSampler({ root, include: ['cpuTimeMs'], maxAgeMs: 1000 });
  const live = ({ rows }) => pids(rows.filter((row) => !row.zombie));
  const seen = async () => [live((await next(updates)).table), live(sampler.snapshot())];
  expect(await seen()).toEqual([[root], [root]]);

  release(root);
  const orphan = await tree.one('orphan');
  await tree.exited;
  await until(
    () =>
      snapshot()
        .session(root)
        .filter((row) => !row.zombie).length === 1,
  );
  expect(await seen()).toEqual([[orphan], [orphan]]);

  release(orphan);
  await until(() => !isAlive(orphan));
  expect(await seen()).toEqual([[], []]);
  sampler.close();
  await updates.return();
});

test('the caller and its ancestors may be the root', async () => {
  for (const root of [process.pid, process.ppid]) {
    const updates = watch({ root });
    expect((await next(updates)).table.get(process.pid)).toBeDefined();
    await updates.return();
  }
});

linuxTest(
  'cpuPercent is of one core, over the last interval, whatever the wall clock does',
  async () => {
    const tree = actor('[ say idle ] burn 200 say busy await burn 300 say done');
    const [idle, busy] = [await tree.one('idle'), await tree.one('busy')];
    await until(() => stateOf(idle) === 'S');
    const updates = watch({ root: busy, include: ['cpuTimeMs'], intervalMs: 1 });
    const began = performance.now();
    expect((await next(updates)).table.get(busy).cpuPercent).toBeNull();
    const afterFirst = performance.now();

    const setBack = vi.spyOn(Date, 'now').mockReturnValue(0);
    release(busy);
    await tree.one('done');
    const beforeSecond = performance.now();
    const { table } = await next(updates);
    // Each reading was taken at some time during its call.
    const [shortestMs, longestMs] = [beforeSecond - afterFirst, performance.now() - began];
    setBack.mockRestore();
    expect(table.get(busy).cpuPercent).toBeGreaterThan((0.8 * 100 * 300) / longestMs);
    expect(table.get(busy).cpuPercent).toBeLessThan((1.3 * 100 * 300) / shortestMs);
    expect(table.get(idle).cpuPercent).toBe(0);
    await updates.return();
  },
);

linuxTest('cpuPercent is never taken over a few ticks of the timer', async () => {
  const busy = await actor('say ready burn 20000').one('ready');
  const figures = new Set();
  const began = performance.now();
  for await (const { table } of watch({ pids: [busy], include: ['cpuTimeMs'], intervalMs: 3 })) {
    if (figures.add(table.get(busy).cpuPercent).size === 4) break;
  }
  expect([...figures][0]).toBeNull();
  expect(performance.now() - began).toBeGreaterThanOrEqual(300);
});

posixTest('with pids and maxAgeMs it reports their exits at once, and nobody else', async () => {
  const [staying, leaving] = [actor('say ready'), actor('say ready await exit')];
  await Promise.all([staying.one('ready'), leaving.one('ready')]);
  const options = { include: ['cpuTimeMs'], intervalMs: 1, maxAgeMs: 600_000 };
  const updates = watch({ pids: [staying.child, leaving.pid], ...options });
  expect(pids((await next(updates)).started).sort()).toEqual([staying.pid, leaving.pid].sort());
  await next(updates);
  release(leaving.pid);
  await leaving.exited;
  const { table, exited } = await next(updates);
  expect([pids(table.rows), pids(exited)]).toEqual([[staying.pid], [leaving.pid]]);
  expect(table.rows[0]).toMatchObject({ name: 'actor' });
  expect(table.rows[0]).toHaveProperty('cpuPercent');
  await updates.return();
});

posixTest('a zombie in the first table has exited there, and not again', async () => {
  const parent = actor('[ say zombie exit ] await exit');
  const zombie = await parent.one('zombie');
  await until(() => stateOf(zombie) === 'Z');
  const updates = watch({ root: parent.pid, intervalMs: 1 });
  expect(pids((await next(updates)).exited)).toEqual([zombie]);
  release(parent.pid);
  await parent.exited;
  expect(pids((await next(updates)).exited)).toEqual([parent.pid]);
  await updates.return();
});
