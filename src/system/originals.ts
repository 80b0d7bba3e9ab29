// The real clocks and timers. A test runner may fake the global ones, and a kill in a test's
// teardown must still come to its end. They are taken at import, so a later fake cannot reach them.
import {
  clearTimeout as foundClearTimeout,
  setImmediate as foundSetImmediate,
  setTimeout as foundSetTimeout,
} from 'node:timers';

/**
 * Sees through a fake that was installed before the import. Jest, vitest and sinon all use
 * @sinonjs/fake-timers, whose fakes have a `clock` that keeps what they replaced as `_name`.
 */
function real<Found extends object>(found: Found, name: string): Found {
  const { clock } = found as { clock?: Record<string, Found> };
  return clock?.[`_${name}`] ?? found;
}

export const setTimeout = real(foundSetTimeout, 'setTimeout');
export const clearTimeout = real(foundClearTimeout, 'clearTimeout');
export const setImmediate = real(foundSetImmediate, 'setImmediate');
export const queueMicrotask = real(globalThis.queueMicrotask, 'queueMicrotask');
export const nextTick = real(process.nextTick, 'nextTick');
/** Milliseconds since 1970, as `Date.now` gives them. */
export const dateNow: () => number = real(Date, 'Date').now;
/** Seconds on a clock that never goes back. Use it in place of `hrtime` and `performance.now`. */
export const uptime: () => number = process.uptime.bind(process);
// Spelt out, so that a bundler's `define` can replace it, as the test of the macOS back end does.
export const platform = process.platform;
