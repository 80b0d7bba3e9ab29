// The sorting and the clock of a Job's leftovers, on counters that the test makes up.
import { expect, test } from 'vitest';
import { watchLeftovers } from '../../src/system/containers/job-leftovers.js';

const LINGER_MS = 1000;
const NEVER_MS = 120_000;

/**
 * `rowsAt(ms)` gives the leftovers' counters. Returns each report as [time, busy, pace], and
 * ends the kill of the idle `killMs` after the first.
 */
function play(rowsAt, { isHeldAt = (_ms) => false, killMs = 0 } = {}) {
  let now = 0;
  const [timers, reports] = [[], []];
  const rows = () => rowsAt(now).map((row) => ({ ppid: 1, footprintBytes: 1e6, ...row }));
  const output = {
    readableHighWaterMark: 1,
    get readableLength() {
      return Number(isHeldAt(now));
    },
  };
  watchLeftovers({
    system: {
      now: () => now,
      read: () => ({ rows: rows() }),
      setTimer: (ms, callback, keepAlive) => timers.push({ ms, callback, keepAlive }),
    },
    pids: () => rows().map(({ pid }) => pid),
    outputs: [output],
    lingerMs: LINGER_MS,
    kills: () => Number(reports.length > 0 && now > reports[0][0] + killMs),
    report: (busy, pace) => reports.push([now, [...busy], pace]),
  });
  for (const { ms, callback, keepAlive } of timers) {
    expect([keepAlive, now < NEVER_MS]).toEqual([false, true]);
    now += ms;
    callback();
  }
  const [endedAt, cut] = reports.at(-1);
  return { busy: reports[0][1], cut, seconds: Math.floor(endedAt / 1000) };
}

const steps = (ms, every) => Math.floor(ms / every);

test('an idle leftover is not waited for', () => {
  expect(play(() => [{ pid: 4 }])).toEqual({ busy: [], cut: [], seconds: 0 });
});

test('a slow filter has all the time that it needs', () => {
  const filter = (ms) => ({ pid: 4, readBytes: steps(ms, 100), writtenBytes: steps(ms, 100) });
  expect(play((ms) => (ms < 8000 ? [filter(ms)] : []))).toEqual({ busy: [4], cut: [], seconds: 8 });
});

test('the time does not run while the reader pauses', () => {
  const result = play((ms) => (ms < 15_500 ? [{ pid: 4 }] : []), { isHeldAt: (ms) => ms < 15_000 });
  expect(result).toEqual({ busy: [4], cut: [], seconds: 15 });
});

test('nor before the idle have been killed', () => {
  expect(play((ms) => [{ pid: 4, cpuTimeMs: ms }], { killMs: 3000 }).seconds).toBe(4);
});

test('whoever waits for a busy process is busy, and so is what it runs next', () => {
  const child = (ms) => (ms < 500 ? { pid: 8, ppid: 4, cpuTimeMs: ms } : { pid: 12, ppid: 4 });
  const { busy, cut } = play((ms) => [{ pid: 4 }, child(ms), { pid: 16 }]);
  expect([busy, cut]).toEqual([
    [8, 4],
    [4, 12],
  ]);
});

const source = (bytes) => ({ pid: 4, writtenBytes: bytes });
const filter = (bytes) => ({ pid: 8, readBytes: bytes, writtenBytes: bytes });

test.each([
  ['alone', (ms) => [source(ms)], false, 1],
  ['behind a filter', (ms) => [source(steps(ms, 100)), filter(steps(ms, 100))], false, 1],
  ['behind a slow reader', (ms) => [source(1e5 * steps(ms, 500))], true, 36],
  ['behind a reader that is fast, and yet behind', (ms) => [source(1e5 * ms)], true, 1],
  ['that also reads', (ms) => [filter(ms)], false, 31],
])('an endless producer %s ends', (_, rowsAt, isHeld, seconds) => {
  expect(play(rowsAt, { isHeldAt: () => isHeld }).seconds).toBe(seconds);
});
