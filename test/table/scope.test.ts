// snapshot's `root` and `pids`.
import { expect, test } from 'vitest';
import { identify, snapshot, snapshotAsync } from '../../src/index.js';
import { actor, nodeTree, release } from '../support/fixtures.mjs';
import { statOf, until } from '../support/kernel.mjs';
import { linuxTest, namespaceTest, posixTest } from '../support/needs.js';
import { NEW_NAMESPACE, scenario } from '../support/scenario.js';

const pidsOf = (table) => table.rows.map(({ pid }) => pid);
const sorted = (pids) => pids.toSorted((a, b) => a - b);

test('root gives that process and its descendants, with the rows of a full pass', async () => {
  await nodeTree({}).one('ready');
  const tree = nodeTree({ children: [{ count: 2, children: [{}] }] });
  const pids = await tree.all('ready', 5);
  const full = snapshot();
  const expected = [full.get(tree.pid), ...full.descendants(tree.pid)].sort(
    (a, b) => a.pid - b.pid,
  );
  expect(expected.map(({ pid }) => pid)).toEqual(expect.arrayContaining(pids));
  for (const root of [tree.pid, tree.child, identify(tree.pid), identify(tree.pid).startToken]) {
    expect(snapshot({ root }).rows).toEqual(expected);
    expect((await snapshotAsync({ root })).rows).toEqual(expected);
  }
  expect(pidsOf(snapshot({ root: tree.pid, pids: [process.pid, pids[0]] }))).toEqual([pids[0]]);
});

test('what does not exist is left out', async () => {
  const gone = nodeTree({ exitOnInput: true });
  const row = identify(await gone.one('ready'));
  gone.child.stdin.write('\n');
  await gone.exited;
  for (const root of [row, gone.child, { pid: undefined }]) expect(snapshot({ root }).size).toBe(0);
  expect(pidsOf(snapshot({ pids: [2 ** 31 - 1, process.pid, process.pid] }))).toEqual([
    process.pid,
  ]);
  expect(snapshot({ pids: [] })).toMatchObject({ size: 0, complete: true });
});

test('a root whose token is stale gives nothing, and one that is unreadable an error', () => {
  const stale = identify(process.pid).startToken.replace(/^(pt1:\d+:)/, '$11');
  expect(snapshot({ root: stale }).size).toBe(0);
  expect(() => snapshot({ root: 'junk' })).toThrow(
    expect.objectContaining({ code: 'EUNVERIFIED' }),
  );
});

posixTest('children forked by any thread are found', async () => {
  const tree = actor(
    'thread[ [ say ready ] say ready ] thread[ say ready ] [ say ready ] say ready',
  );
  const pids = await tree.all('ready', 5);
  expect(pidsOf(snapshot({ root: tree.pid }))).toEqual(sorted(pids));
});

posixTest('a process that has left the tree has not exited', async () => {
  const tree = actor('[ [ say orphan ] say middle await exit ]');
  const [orphan, middle] = [await tree.one('orphan'), await tree.one('middle')];
  const before = snapshot({ root: tree.pid });
  release(middle);
  await until(() => identify(middle).zombie);
  const after = snapshot({ root: tree.pid });
  expect(after.get(orphan)).toBeUndefined();
  expect(after.diff(before).exited.map(({ pid }) => pid)).toEqual([middle]);
});

linuxTest('a child that lives throughout is never skipped while its siblings exit', async () => {
  const tree = actor('reap 400*[ say leaving await exit ] 400*[ say staying ]');
  const [leaving, staying] = [await tree.all('leaving', 400), await tree.all('staying', 400)];
  actor([
    'exec',
    'sh',
    '-c',
    `for pid in ${leaving.join(' ')}; do kill -USR1 $pid; env true; done`,
  ]);
  while (statOf(leaving.at(-1))) {
    const table = snapshot({ root: tree.pid });
    expect(staying.filter((pid) => !table.get(pid))).toEqual([]);
  }
});

namespaceTest(
  'the reads follow the tree, and without children files it takes a full pass',
  async () => {
    const result = await scenario(
      async ({ actor, require, snapshot }) => {
        await actor('500*[ say ready ]').all('ready', 500);
        const tree = actor('2*[ [ say ready ] say ready ] say ready');
        await tree.all('ready', 5);
        const reads = () =>
          Number(/syscr: (\d+)/.exec(require('node:fs').readFileSync('/proc/self/io'))[1]);
        const measure = () => {
          const before = reads();
          const { size, complete } = snapshot({ root: tree.pid });
          return { size, complete, readEveryone: reads() - before > 500 };
        };
        const withFiles = measure();
        require('node:child_process').execFileSync('mount', [
          '-t',
          'tmpfs',
          'none',
          `/proc/${tree.pid}/task`,
        ]);
        return [withFiles, measure()];
      },
      { under: NEW_NAMESPACE },
    );
    expect(result).toEqual([
      { size: 5, complete: true, readEveryone: false },
      { size: 5, complete: true, readEveryone: true },
    ]);
  },
);

namespaceTest(
  'a bare root that is absent at the call stays absent while the read is queued',
  async () => {
    const sizes = await scenario(
      async ({ actor, require, reusePid, snapshot, snapshotAsync }) => {
        const fs = require('node:fs');
        // Opening a FIFO holds the pool's one thread until the other end is opened.
        const fifo = `${fs.mkdtempSync('/tmp/proctable-')}/fifo`;
        require('node:child_process').execFileSync('mkfifo', [fifo]);
        fs.promises.open(fifo, 'r');
        const queued = snapshotAsync({ root: 5000 });
        await reusePid(5000, () => actor('await'));
        fs.openSync(fifo, 'w');
        fs.rmSync(require('node:path').dirname(fifo), { recursive: true });
        return [(await queued).size, snapshot({ root: 5000 }).size];
      },
      { under: NEW_NAMESPACE, env: { UV_THREADPOOL_SIZE: '1' } },
    );
    expect(sizes).toEqual([0, 1]);
  },
);
