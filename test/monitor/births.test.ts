// How a sampler with `maxAgeMs` learns of births and exits without a look at every process.

import { spawn } from 'node:child_process';
import { mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { createSampler } from '../../src/index.js';
import { actor, listenTo, release } from '../support/fixtures.mjs';
import { until } from '../support/kernel.mjs';
import { compiledOnce } from '../support/made-once.mjs';
import { hasPidfds, namespaceTest, rootTest } from '../support/needs.js';
import { setNextPid } from '../support/pids.mjs';
import { NEW_NAMESPACE, NOBODY, scenario } from '../support/scenario.js';

const compiled = (name, ...flags) =>
  compiledOnce(fileURLToPath(new URL(`fixtures/${name}.c`, import.meta.url)), ...flags);

function open(maxAgeMs = Number.POSITIVE_INFINITY) {
  const sampler = createSampler({ include: ['name'], maxAgeMs });
  onTestFinished(sampler.close);
  sampler.snapshot();
  return sampler;
}

namespaceTest(
  'in a container on a busy host, a watch asks nothing of most processes',
  async ({ skip }) => {
    skip(!hasPidfds, 'needs pidfds');
    const file = join(mkdtempSync(join(process.env.PROCTABLE_FIXTURES, 'counts-')), 'counts');
    const library = compiled('count-calls', '-shared', '-fPIC', '-ldl');
    await actor('say ready spawner 2000 2000').one('ready');
    const { listings, cpuClocks, others, updates } = await scenario(
      async ({ actor, input, require, watch }) => {
        const { readFileSync } = require('node:fs');
        const counts = () =>
          [0, 4, 8].map(
            (at) => new Int32Array(new Uint8Array(readFileSync(input)).buffer, at, 1)[0],
          );
        await actor('300*[ say ready ]').all('ready', 300);
        const watching = watch({ intervalMs: 1, maxAgeMs: 600_000 });
        await watching.next();
        const before = counts();
        const born = await actor('say ready').one('ready');
        let updates = 0;
        for (let isSeen = false; !isSeen || updates < 20; updates++) {
          const { value } = await watching.next();
          isSeen ||= value.started.some(({ pid }) => pid === born);
        }
        const [listings, cpuClocks, others] = counts().map((count, index) => count - before[index]);
        return { listings, cpuClocks, others, updates };
      },
      {
        under: [...NEW_NAMESPACE, 'env', `LD_PRELOAD=${library}`, `CALL_COUNTS=${file}`],
        input: file,
      },
    );
    expect({ listings, cpuClocks }).toEqual({ listings: 0, cpuClocks: 0 });
    expect(others).toBeGreaterThan(0);
    expect(others / updates).toBeLessThan(100);
  },
);

rootTest(
  'it sees the child of a fork that stalled while many others were born',
  async ({ skip }) => {
    skip(!hasPidfds, 'needs pidfds');
    const sampler = open();
    const forker = listenTo(spawn(compiled('stalled-fork', '-pthread')));
    const pid = await forker.one('stalled');
    skip(pid === 0, 'needs userfaultfd');
    await actor('40*[ say ready ]').all('ready', 40);
    sampler.snapshot();
    release(pid);
    const born = await forker.one('born');
    expect(sampler.snapshot().get(born)).toMatchObject({ ppid: pid });
  },
);

namespaceTest('it sees those born on both sides of a wrap of the PIDs, and no thread', async () => {
  setNextPid(Number(readFileSync('/proc/sys/kernel/pid_max', 'latin1')) - 20);
  const sampler = open();
  const before = sampler.snapshot();
  const tree = actor('20*[ threads 1 say ready ]');
  const pids = [tree.pid, ...(await tree.all('ready', 20))].sort((a, b) => a - b);
  expect(pids[0]).toBeLessThan(tree.pid);
  const { started } = sampler.snapshot().diff(before);
  expect(started.map(({ pid }) => pid)).toEqual(pids);
});

namespaceTest('it sees a process that was given a PID of its choice, within maxAgeMs', async () => {
  setNextPid(5000);
  await actor('say ready').one('ready');
  const sampler = open(50);
  setNextPid(4000);
  const chosen = await actor('say ready').one('ready');
  setNextPid(5010);
  await until(() => sampler.snapshot().get(chosen));
});

for (const [whose, uid] of [
  ['its own', 0],
  ["another user's", NOBODY],
]) {
  rootTest(
    `past its handles it sees ${whose} process exit, whatever its CPU clock says`,
    async () => {
      const seen = await scenario(
        async ({ actor, createSampler, input, stateOf, until }) => {
          const tree = actor('[ [ say orphan ] say child exec sh -c cat ]', {
            stdio: ['pipe', 'pipe', 'inherit'],
          });
          const [child, orphan] = [await tree.one('child'), await tree.one('orphan')];
          await until(() => stateOf(child) === 'S');
          process.setuid(input);
          const sampler = createSampler({ include: ['threads'], maxAgeMs: 1 / 0, maxHandles: 1 });
          const look = () => {
            const table = sampler.snapshot();
            return [table.get(child).zombie, table.get(orphan).ppid === child];
          };
          const before = [look(), look()];
          tree.child.stdin.end();
          await until(() => stateOf(child) === 'Z');
          return [...before, look()];
        },
        { env: { LD_PRELOAD: compiled('lost-runs', '-shared', '-fPIC') }, input: uid },
      );
      expect(seen).toEqual([
        [false, true],
        [false, true],
        [true, false],
      ]);
    },
  );
}
