// What a sampler with `maxAgeMs` skips, and what it may not. See also sampler-histories.test.ts.
import { getPriority, setPriority } from 'node:os';
import { setTimeout as pause } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { COLUMNS } from '../../src/core/columns.js';
import { createSampler, snapshot, watch } from '../../src/index.js';
import { actor, release } from '../support/fixtures.mjs';
import { openDescriptors, stateOf, until } from '../support/kernel.mjs';
import { linuxTest, pidfdTest, posixTest, rootTest } from '../support/needs.js';
import { NOBODY, scenario, withHidepid } from '../support/scenario.js';

const FOR_EVER = Number.POSITIVE_INFINITY;

/** Has taken enough samples to know that an idle process is idle. */
function settled(options) {
  const sampler = createSampler(options);
  onTestFinished(sampler.close);
  for (let count = 0; count < 4; count++) sampler.snapshot();
  return sampler;
}

async function idle(script) {
  const fixture = actor(script);
  await fixture.one('ready');
  await until(() => stateOf(fixture.pid) === 'S');
  return fixture;
}

pidfdTest('it reads no file of a process that has not run', async () => {
  const reads = await scenario(async ({ actor, createSampler, require, stateOf, until }) => {
    const pids = await actor('300*[ say ready ]').all('ready', 300);
    await until(() => pids.every((pid) => stateOf(pid) === 'S'));
    const count = () =>
      Number(/syscr: (\d+)/.exec(require('node:fs').readFileSync('/proc/self/io'))[1]);
    const include = ['name', 'cpuTimeMs', 'footprintBytes'];
    return [{}, { pids }].map((scope) => {
      const sampler = createSampler({ ...scope, include, maxAgeMs: 1 / 0, maxHandles: 1 / 0 });
      return [1, 2, 3].map(() => {
        const before = count();
        sampler.snapshot();
        return count() - before;
      });
    });
  });
  for (const [first, , third] of reads) expect(first - third).toBeGreaterThan(3 * 290);
});

posixTest('a process that has run is read again at once', async () => {
  const worker = await idle('say ready await touch 20 burn 50 chdir / say done');
  const include = ['cpuTimeMs', 'footprintBytes', 'cwd'];
  const sampler = settled({ include, maxAgeMs: FOR_EVER });
  const before = sampler.snapshot().get(worker.pid);
  release(worker.pid);
  await worker.one('done');
  const after = sampler.snapshot().get(worker.pid);
  expect(after.cpuTimeMs - before.cpuTimeMs).toBeGreaterThan(35);
  expect(after.footprintBytes - before.footprintBytes).toBeGreaterThan(19 * 2 ** 20);
  expect(after.cwd).toBe('/');
});

pidfdTest('a change from outside shows within maxAgeMs, and at once without it', async () => {
  const { pid } = await idle('say ready');
  const samplers = [undefined, 0, 100, FOR_EVER].map((maxAgeMs) =>
    settled({ include: ['nice', 'threads'], maxAgeMs }),
  );
  const niceIn = (sampler) => sampler.snapshot().get(pid).nice;
  const was = getPriority(pid);
  setPriority(pid, 19);
  expect(samplers.slice(0, 2).map(niceIn)).toEqual([19, 19]);
  await pause(105);
  expect(samplers.slice(2).map(niceIn)).toEqual([19, was]);
});

posixTest('with no clock to go by, it soon has the name and group of a newcomer', async () => {
  const { pid } = await idle('say ready await setpgid exec sleep 30');
  const sampler = settled({ include: ['name'], maxAgeMs: FOR_EVER });
  release(pid);
  await until(() => sampler.snapshot().get(pid).name === 'sleep');
  expect(sampler.snapshot().get(pid).pgid).toBe(pid);
});

linuxTest("its rows are snapshot's, and those that are shared are frozen throughout", async () => {
  const { pid } = await idle('say ready');
  const include = COLUMNS.filter((column) => column !== 'footprintBytes');
  const sampler = settled({ include: ['name', ...include], pids: [pid], maxAgeMs: 1000 });
  const row = sampler.snapshot().get(pid);
  expect(row).toStrictEqual(snapshot({ include, pids: [pid] }).get(pid));
  expect(sampler.snapshot().get(pid)).toBe(row);
  expect([row, row.argv].map(Object.isFrozen)).toEqual([true, true]);
});

pidfdTest('with pids it holds each process and its parent, for as long as that is so', async () => {
  const pidfds = () => openDescriptors().filter((link) => link.includes('pidfd')).length;
  const tree = actor('reap [ say ready await exit ]');
  const pid = await tree.one('ready');
  const sampler = settled({ pids: [pid], include: ['name'], maxAgeMs: FOR_EVER });
  expect(pidfds()).toBe(2);
  release(pid);
  await until(() => !stateOf(pid));
  expect([sampler.snapshot().size, pidfds()]).toEqual([0, 0]);
});

rootTest('it does not go on showing a process that hidepid has come to hide', async () => {
  const seen = await scenario(
    async ({ actor, createSampler, input }) => {
      const pid = await actor('say ready').one('ready');
      const sampler = createSampler({ include: ['name'], maxAgeMs: 1 / 0 });
      const look = () => [sampler.snapshot().complete, sampler.snapshot().get(pid) !== undefined];
      const before = look();
      process.setgroups([]);
      process.setgid(input);
      process.setuid(input);
      return [before, look()];
    },
    { under: withHidepid(2), input: NOBODY },
  );
  expect(seen).toEqual([
    [true, true],
    [false, false],
  ]);
});

test.for([-1, Number.NaN, '1000', null])('a maxAgeMs of %j is refused', (maxAgeMs) => {
  for (const open of [createSampler, watch]) expect(() => open({ maxAgeMs })).toThrow(/maxAgeMs/);
});
