// Node fires a longer timer at once.
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Calls `task` after `ms`, which may be Infinity. It does not keep the program alive. */
export function after(ms: number, task: () => void): void {
  const next = ms > LONGEST_TIMER_MS ? () => after(ms - LONGEST_TIMER_MS, task) : task;
  setTimeout(next, Math.min(ms, LONGEST_TIMER_MS)).unref();
}
