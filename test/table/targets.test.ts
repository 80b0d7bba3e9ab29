// Whatever takes a process takes every kind of target.
import { expect, onTestFinished, test } from 'vitest';
import {
  createSampler,
  identify,
  snapshot,
  snapshotAsync,
  spawnTree,
  watch,
} from '../../src/index.js';
import { ACTOR, actor, listenTo, nodeTree, release } from '../support/fixtures.mjs';
import { until } from '../support/kernel.mjs';
import { linuxTest, namespaceTest, posixTest } from '../support/needs.js';
import { reusePid } from '../support/pids.mjs';

const pidsOf = (rows) => [...rows].map(({ pid }) => pid);
const formsOf = (child) => {
  const row = identify(child);
  const { pid, startToken } = row;
  return [pid, startToken, row, { pid, startToken }, { startToken }, { pid }, child];
};

/** Each takes options now, and gives a function that reads a table with them. */
const READERS = {
  snapshot: (options) => () => snapshot(options),
  snapshotAsync: (options) => () => snapshotAsync(options),
  createSampler(options) {
    const sampler = createSampler(options);
    onTestFinished(sampler.close);
    return sampler.snapshot;
  },
  watch(options) {
    const updates = watch({ ...options, intervalMs: 1 });
    onTestFinished(() => updates.return());
    return async () => (await updates.next()).value.table;
  },
};

for (const [name, open] of Object.entries(READERS)) {
  posixTest(`${name} takes any target as root and in pids`, async () => {
    const tree = actor('[ say ready ]');
    const child = await tree.one('ready');
    for (const target of formsOf(tree.child)) {
      expect(pidsOf(await open({ root: target })()).sort()).toEqual([tree.pid, child].sort());
      expect(pidsOf(await open({ pids: [target] })())).toEqual([tree.pid]);
      expect(pidsOf(await open({ root: target, pids: [child, process.pid] })())).toEqual([child]);
    }
    expect((await open({ pids: [{ pid: null }, { pid: undefined }] })()).size).toBe(0);
    expect((await open({ root: { pid: null } })()).size).toBe(0);
  });

  linuxTest(`${name} takes a tree as root, and lists its daemons too`, async () => {
    const script =
      '[ setsid [ say daemon ] exit ] reap say root await [ setsid [ say late ] exit ]';
    const tree = spawnTree(ACTOR, script.split(' '));
    onTestFinished(() => tree.kill({ graceMs: 0 }));
    const fixture = listenTo(tree.child);
    const read = open({ root: tree, include: ['argv'] });
    const expectMembers = async (pids) => {
      await until(() => tree.members().length === pids.length);
      const table = await read();
      const live = table.rows.filter((row) => !row.zombie);
      expect([pidsOf(live).sort(), table.complete]).toEqual([pids.sort(), true]);
      for (const { argv } of live) expect(argv[0]).toBe(ACTOR);
    };
    const [root, daemon] = [await fixture.one('root'), await fixture.one('daemon')];
    await expectMembers([root, daemon]);
    release(root);
    await expectMembers([root, daemon, await fixture.one('late')]);
    await tree.kill({ graceMs: 0 });
    await expectMembers([]);
  });

  namespaceTest(`in the pids of ${name}, only a number means a later holder`, async () => {
    const first = actor('say ready await exit');
    const { pid, startToken } = identify(await first.one('ready'));
    const reads = [pid, startToken, first.child].map((target) => open({ pids: [target] }));
    release(pid);
    await first.exited;
    await (await reusePid(pid, () => actor('say ready'))).one('ready');
    const tables = await Promise.all(reads.map((read) => read()));
    expect(tables.map(pidsOf)).toEqual([[pid], [], []]);
  });
}

posixTest("a table's methods take any target", async () => {
  const tree = actor('[ [ say grandchild ] say child ]');
  const [child, grandchild] = [await tree.one('child'), await tree.one('grandchild')];
  const table = snapshot();
  for (const target of formsOf(tree.child)) {
    expect(table.get(target)).toBe(table.get(tree.pid));
    expect(pidsOf(table.children(target))).toEqual([child]);
    expect(pidsOf(table.descendants(target))).toEqual([child, grandchild]);
    expect(table.ancestors(target)[0].pid).toBe(process.pid);
  }
});

test('to a table, a child that has exited is gone, since its PID may be anyone', async () => {
  const fixture = nodeTree({ exitOnInput: true });
  await fixture.one('ready');
  const table = snapshot();
  fixture.child.stdin.write('\n');
  await fixture.exited;
  expect(table.get(fixture.pid)).toBeDefined();
  for (const target of [fixture.child, { pid: null }]) {
    expect([table.get(target), table.children(target)]).toEqual([undefined, []]);
  }
});
