// The order of the reaper's steps, which real threads and real PIDs show only by rare chance.
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ProcessTableError } from '../../src/core/errors.js';
import { Sweeper } from '../../src/monitor/sweeper.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A process whose child 7 is a zombie. `steps` records each poll of the loop, and each reaping. */
function start(busyThreads = () => []) {
  const world = { token: 'first', steps: [], fails: false };
  const system = {
    now: () => Date.now(),
    setTimer(ms, callback) {
      const timer = setTimeout(callback, ms);
      return () => clearTimeout(timer);
    },
    read() {
      if (world.fails) throw new ProcessTableError('Out of descriptors', { code: 'EMFILE' });
      return { rows: [{ pid: 7, startToken: world.token }], unreadable: [] };
    },
  };
  const adoption = {
    zombies: () => (world.steps.includes('reap 7') ? [] : [7]),
    reap: (pid) => world.steps.push(`reap ${pid}`),
    busyThreads: () => new Map(busyThreads()),
    onChildExit: () => () => {},
    afterPoll: async () => void world.steps.push('poll'),
  };
  return Object.assign(world, { sweeper: new Sweeper(system, adoption) });
}

test('a thread that is starved of CPU gets its turn, and only then does the loop poll', async () => {
  let busy = [[2, 500]];
  const { steps } = start(() => busy);
  await vi.advanceTimersByTimeAsync(5000);
  expect(steps).toEqual([]);
  busy = [];
  await vi.advanceTimersByTimeAsync(100);
  expect(steps).toEqual(['poll', 'reap 7']);
});

test('a thread that is stuck for good only delays it', async () => {
  const { steps } = start(() => [[2, 500]]);
  await vi.advanceTimersByTimeAsync(11_000);
  expect(steps).toEqual(['poll', 'reap 7']);
});

test("a new child with the zombie's PID is not reaped in its place", async () => {
  const world = start();
  await vi.advanceTimersByTimeAsync(100);
  world.token = 'second';
  await vi.advanceTimersByTimeAsync(500);
  expect(world.steps).toEqual(['poll']);
});

test('a failed read is tried again', async () => {
  const world = start();
  world.fails = true;
  await vi.advanceTimersByTimeAsync(500);
  world.fails = false;
  await vi.advanceTimersByTimeAsync(3000);
  expect(world.steps).toEqual(['poll', 'reap 7']);
});

test('closing it in the middle of a sweep reaps nobody, and leaves no timer', async () => {
  const { sweeper, steps } = start();
  await vi.advanceTimersByTimeAsync(100);
  sweeper.close();
  expect(vi.getTimerCount()).toBe(0);
  await vi.advanceTimersByTimeAsync(5000);
  expect(steps).toEqual([]);
});
