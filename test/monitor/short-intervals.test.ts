// CPU use over intervals of a few ticks of the kernel's timer.
import { readFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { afterEach, expect, test } from 'vitest';
import { CpuHistory } from '../../src/compat/cpu-history.js';
import { snapshot } from '../../src/index.js';
import { CpuMeter } from '../../src/monitor/cpu.js';
import { require } from '../compat/support.js';
import { actor } from '../support/fixtures.mjs';
import { stateOf, until } from '../support/kernel.mjs';
import { linuxTest } from '../support/needs.js';

const pidusage = require('proctable/pidusage');
afterEach(() => pidusage.clear());

/** What the scheduler has charged a process of one thread. */
const chargedMs = (pid) =>
  Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, 'latin1'), 10) / 1e6;

linuxTest('cpuTimeMs is what the scheduler charged, not a count of ticks', async () => {
  const pid = await actor('burn 14 say ready').one('ready');
  await until(() => stateOf(pid) === 'S');
  const read = () => snapshot({ pids: [pid], include: ['cpuTimeMs'] }).get(pid).cpuTimeMs;
  expect(read()).toBeCloseTo(chargedMs(pid), 1);
});

linuxTest('pidusage, asked twice 11 ms apart, gives a busy thread its true share', async () => {
  const pid = await actor('say ready burn 50000').one('ready');
  for (let round = 0; round < 8; round++) {
    pidusage.clear();
    const first = await pidusage(pid);
    await pause(11);
    const second = await pidusage(pid);
    // Its share of a core depends on the machine's load, but cannot be more than all of one.
    expect(second.timestamp - first.timestamp).toBeGreaterThanOrEqual(99);
    expect(second.cpu).toBeLessThan(115);
    expect(second.cpu > 0).toBe(second.ctime > first.ctime);
  }
});

test('pidusage waits only for a process at work that has no figure yet', () => {
  const history = new CpuHistory();
  const wait = (cpuTimeMs, isRunning, now) => history.timeToWait('a', cpuTimeMs, isRunning, now);
  expect(wait(5, true, 0)).toBe(0);
  history.measure('a', 5, 0, 1000, 0);
  expect([wait(5, false, 11), wait(5, true, 11), wait(9, false, 11)]).toEqual([0, 89, 89]);
  expect(history.measure('a', 105, 100, 1000, 0)).toBe(100);
  expect([wait(125, true, 111), history.measure('a', 125, 111, 1000, 0)]).toEqual([0, 100]);
});

test("watch's figure for a thread that is charged every 10 ms is never far from 100", () => {
  const meter = new CpuMeter();
  const figures = [];
  for (let now = 0; now < 1000; now += 7) {
    const row = { startToken: 'a', startTime: 0, cpuTimeMs: now - (now % 10) };
    figures.push(meter.measure([row], now)[0].cpuPercent);
  }
  expect(figures.slice(0, 15)).toEqual(new Array(15).fill(null));
  expect(figures.slice(15).filter((percent) => Math.abs(percent - 100) > 10)).toEqual([]);
});
