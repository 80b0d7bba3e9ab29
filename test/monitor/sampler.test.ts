import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { expect, onTestFinished, test } from 'vitest';
import { createSampler, snapshot } from '../../src/index.js';
import { actor, nodeTree, release } from '../support/fixtures.mjs';
import { openDescriptors } from '../support/kernel.mjs';
import { linuxTest, namespaceTest, pidfdTest } from '../support/needs.js';
import { NEW_NAMESPACE, scenario } from '../support/scenario.js';

const handles = () => openDescriptors().filter((link) => /pidfd|\/stat$/.test(link)).length;

function open(options) {
  const sampler = createSampler(options);
  onTestFinished(() => sampler.close());
  return sampler;
}

test("its rows are snapshot's, with a name only when asked for", async () => {
  const pid = await nodeTree({}).one('ready');
  const { name, argv, ...base } = snapshot({ include: ['argv'] }).get(pid);
  expect(open().snapshot().get(pid)).toStrictEqual(base);
  expect(
    open({ include: ['name'] })
      .snapshot()
      .get(pid),
  ).toStrictEqual({ ...base, name });
  expect(
    open({ include: ['argv'] })
      .snapshot()
      .get(pid),
  ).toStrictEqual({ ...base, argv });
});

test('a table never changes, and shares its unchanged rows with the next', async () => {
  const [staying, leaving] = [nodeTree({}), nodeTree({ exitOnInput: true })];
  await Promise.all([staying.one('ready'), leaving.one('ready')]);
  const sampler = open();
  const first = sampler.snapshot();
  const saved = JSON.stringify(first);
  leaving.child.stdin.write('\n');
  await leaving.exited;

  const second = sampler.snapshot();
  expect(JSON.stringify(first)).toBe(saved);
  expect(second.get(staying.pid)).toBe(first.get(staying.pid));
  expect(Object.isFrozen(second.get(staying.pid))).toBe(true);
  expect(second.diff(first).exited.map(({ pid }) => pid)).toContain(leaving.pid);
});

test('columns are read afresh for each table', () => {
  const sampler = open({ include: ['cpuTimeMs'] });
  const used = () => sampler.snapshot().get(process.pid).cpuTimeMs;
  const before = used();
  for (const start = process.cpuUsage(); process.cpuUsage(start).user < 100_000; );
  expect(used() - before).toBeGreaterThanOrEqual(70);
});

test('with pids it lists those that exist, and no other', async () => {
  const [staying, leaving] = [nodeTree({}), nodeTree({ exitOnInput: true })];
  await Promise.all([staying.one('ready'), leaving.one('ready')]);
  const pids = [leaving.pid, staying.pid, staying.pid];
  const sampler = open({ pids, include: ['name', 'tpgid'] });
  const first = sampler.snapshot();
  expect(first.size).toBe(2);
  expect(first.rows).toStrictEqual(snapshot({ pids, include: ['tpgid'] }).rows);
  leaving.child.stdin.write('\n');
  await leaving.exited;

  const second = sampler.snapshot();
  expect(second.rows).toStrictEqual([first.get(staying.pid)]);
  expect(second.diff(first).exited).toEqual([first.get(leaving.pid)]);
  expect(open({ pids: [] }).snapshot().size).toBe(0);
});

linuxTest('with pids it holds a handle for each, until that process has gone', async () => {
  const [staying, leaving] = [actor('say ready'), actor('say ready await exit')];
  await Promise.all([staying.one('ready'), leaving.one('ready')]);
  const sampler = open({ pids: [staying.pid, leaving.pid] });
  sampler.snapshot();
  expect(handles()).toBe(2);
  release(leaving.pid);
  await leaving.exited;
  sampler.snapshot();
  expect(handles()).toBe(1);
});

linuxTest('with pids it takes no thread for a process', () => {
  const pids = readdirSync('/proc/self/task').map(Number);
  expect(pids.length).toBeGreaterThan(1);
  expect(open({ pids }).snapshot().rows).toMatchObject([{ pid: process.pid }]);
});

test('a closed sampler refuses to read, and may be closed again', () => {
  const sampler = createSampler();
  sampler[Symbol.dispose]();
  sampler.close();
  expect(() => sampler.snapshot()).toThrow(expect.objectContaining({ code: 'ERR_INVALID_STATE' }));
});

pidfdTest('a warm sampler does not read the stat of those it holds', async () => {
  const reads = await scenario(async ({ actor, createSampler, require }) => {
    await actor('500*[ say ready ]').all('ready', 500);
    const count = () =>
      Number(/syscr: (\d+)/.exec(require('node:fs').readFileSync('/proc/self/io'))[1]);
    const sampler = createSampler({ maxHandles: 1 / 0 });
    return [1, 2].map(() => {
      const before = count();
      sampler.snapshot();
      return count() - before;
    });
  });
  expect(reads[0]).toBeGreaterThan(500);
  expect(reads[1]).toBeLessThan(reads[0] - 450);
});

for (const include of [[], ['name']]) {
  const withHandles = include.length > 0 ? linuxTest : pidfdTest;

  withHandles(`with [${include}] it keeps to maxHandles, and closing frees them`, async () => {
    await actor('30*[ say ready ]').all('ready', 30);
    const sampler = open({ include, maxHandles: 10 });
    sampler.snapshot();
    expect(sampler.snapshot().size).toBeGreaterThan(30);
    expect(handles()).toBe(10);
    sampler.close();
    expect(handles()).toBe(0);
  });

  withHandles(`with [${include}] ending its Worker frees its handles`, async () => {
    const api = fileURLToPath(new URL('../../dist/index.js', import.meta.url));
    const worker = new Worker(
      `const { parentPort, workerData: { api, include } } = require('node:worker_threads');
       globalThis.sampler = require(api).createSampler({ include });
       parentPort.on('message', () => {}).postMessage(sampler.snapshot().size);`,
      { eval: true, workerData: { api, include } },
    );
    await once(worker, 'message');
    expect(handles()).toBeGreaterThan(0);
    await worker.terminate();
    expect(handles()).toBe(0);
  });
}

pidfdTest('collecting it frees its handles', async () => {
  const held = await scenario(async ({ createSampler, openDescriptors, require, until }) => {
    require('node:v8').setFlagsFromString('--expose-gc');
    const collect = require('node:vm').runInNewContext('gc');
    const pidfds = () => openDescriptors().filter((link) => link.includes('pidfd')).length;
    const sample = () => createSampler().snapshot();
    const table = sample();
    const held = pidfds();
    await until(() => collect() ?? pidfds() === 0);
    return [held > 0, table.size > 0];
  });
  expect(held).toEqual([true, true]);
});

linuxTest(
  'closing or collecting a sampler of a tree frees its handles, and kills nobody',
  async () => {
    const held = await scenario(async (tools) => {
      const { actor, createSampler, isAlive, openDescriptors, require, until } = tools;
      require('node:v8').setFlagsFromString('--expose-gc');
      const collect = require('node:vm').runInNewContext('gc');
      const count = () => openDescriptors().filter((link) => /pidfd|\/stat$/.test(link)).length;
      const root = await actor('say ready').one('ready');
      const sample = (then) => {
        const sampler = createSampler({ root });
        sampler.snapshot();
        then?.(sampler);
        return count();
      };
      const counts = [sample((sampler) => sampler.close()), sample()];
      await until(() => collect() ?? count() === 0);
      return [counts[0], counts[1] > 0, isAlive(root)];
    });
    expect(held).toEqual([0, true, true]);
  },
);

namespaceTest('it chases births like any snapshot', async () => {
  const seen = await scenario(
    async ({ actor, createSampler }) => {
      await actor('300*[ say ready ]').all('ready', 300);
      const lineage = actor('setsid say ready hop 2000000');
      await lineage.one('ready');
      return [createSampler(), createSampler({ include: ['name'] })].map((sampler) => {
        const holdsLineage = () =>
          sampler
            .snapshot()
            .session(lineage.pid)
            .some((row) => !row.zombie);
        return Array.from({ length: 400 }, holdsLineage).filter(Boolean).length;
      });
    },
    { under: NEW_NAMESPACE },
  );
  expect(Math.min(...seen)).toBeGreaterThanOrEqual(396);
});
