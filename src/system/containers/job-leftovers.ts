// Sorts the leftovers in a Job into the busy, which have work to finish, and the idle, and times
// how long the busy ones may go on. Windows does not say where a process's streams lead, only how
// much it has read, written and computed. native/keeper/linger.h has the rule in full.
import type { Readable } from 'node:stream';
import { attempt } from '../../core/attempt.js';
import { pollDelay, type Steps } from '../steps.js';
import type { System } from '../system.js';

// How long leftovers are watched for signs of work.
const WATCH_MS = 200;
// CPU time comes in ticks of 16 ms, and one of those may fall on a process that only has a timer.
const LEAST_WORK_MS = 30;
// A filter that is finishing looks like a server that reads and writes, and `type` looks like an
// endless producer. So output that is merely flowing restarts the `lingerMs` clock only up to these
// limits: a multiple of `lingerMs`, a fixed time, and an amount of output.
const UNPROVEN_LINGERS = 30;
const LONGEST_UNPROVEN_MS = 30_000;
const MOST_UNPROVEN_BYTES = 16 * 2 ** 20;
// Past those limits, a writer that our reader holds up is charged at most this share of `lingerMs`
// after each write, however long it then stays blocked.
const SHARE_OF_WRITE = 0.25;

const COUNTS = ['readBytes', 'writtenBytes', 'cpuTimeMs', 'footprintBytes'] as const;

type Count = (typeof COUNTS)[number];
type Look = Map<number, { ppid: number } & Record<Count, number>>;

export interface Leftovers {
  system: System;
  /** The PIDs that are in the Job now. */
  pids(): number[];
  /** The command's stdout and stderr, if they are piped to us. */
  outputs: readonly (Readable | null)[];
  lingerMs: number;
  /**
   * How many kills have ended. The first to end after the sorting is the kill of the idle
   * leftovers, and `lingerMs` runs from then.
   */
  kills(): number;
  /** As `Container.sortLeftovers`. */
  report(busy: ReadonlySet<number>, pace?: 'timeUp'): void;
}

function look({ system, pids }: Leftovers): Look {
  const { rows } = system.read({ scope: 'pids', pids: pids(), columns: [...COUNTS] });
  return new Map(
    rows.map((row) => {
      const counts = Object.fromEntries(COUNTS.map((it) => [it, Reflect.get(row, it) ?? 0]));
      return [row.pid, { ppid: row.ppid, ...(counts as Record<Count, number>) }];
    }),
  );
}

function growth(before: Look, after: Look, pid: number, count: Count): number {
  return (after.get(pid)?.[count] ?? 0) - (before.get(pid)?.[count] ?? 0);
}

/**
 * Whether our end of the output is full. A writer is then blocked, and looks just like an idle
 * process.
 */
function isHeldUp({ outputs }: Leftovers): boolean {
  return outputs.some((it) => it && !it.destroyed && it.readableLength >= it.readableHighWaterMark);
}

function sort(leftovers: Leftovers, before: Look, after: Look): Set<number> {
  const works = (pid: number): boolean =>
    !before.has(pid) ||
    growth(before, after, pid, 'writtenBytes') > 0 ||
    growth(before, after, pid, 'cpuTimeMs') >= LEAST_WORK_MS;
  const busy = new Set([...after.keys()].filter((pid) => isHeldUp(leftovers) || works(pid)));
  // The loop also visits those that it adds, and so reaches every ancestor.
  for (const pid of busy) {
    const parent = after.get(pid)?.ppid ?? 0;
    if (after.has(parent)) busy.add(parent);
  }
  return busy;
}

/**
 * Waits while the busy leftovers work, and returns those that are left when their time is up.
 * `first` is the look taken at the command's exit.
 */
function* linger(leftovers: Leftovers, first: Look, sorted: Set<number>): Steps<Set<number>> {
  const { system, lingerMs } = leftovers;
  const [startedAt, killsBefore] = [system.now(), leftovers.kills()];
  let [busy, last] = [sorted, look(leftovers)];
  let [lookedAt, movedAt, leftMs] = [startedAt, startedAt, lingerMs];
  let unprovenMs = Math.min(UNPROVEN_LINGERS * lingerMs, LONGEST_UNPROVEN_MS);
  // Output that is still to come from the command must lie in its leftovers' memory, so that bounds
  // it.
  let backlog = [...busy].reduce((sum, pid) => sum + (last.get(pid)?.footprintBytes ?? 0), 0);
  while (busy.size > 0 && leftMs > 0) {
    const hasClockStarted = leftovers.kills() > killsBefore;
    yield pollDelay(system.now() - startedAt);
    const [now, next] = [system.now(), look(leftovers)];
    const isBusy = (pid: number): boolean =>
      busy.has(pid) || (!last.has(pid) && busy.has(next.get(pid)?.ppid ?? 0));
    const pids = [...next.keys()].filter(isBusy);
    const moved = Math.max(0, ...pids.map((pid) => growth(last, next, pid, 'writtenBytes')));
    // A writer that reads nothing is making new output.
    const isSource = (pid: number): boolean =>
      growth(first, next, pid, 'writtenBytes') > 0 && growth(first, next, pid, 'readBytes') === 0;
    const isHeld = isHeldUp(leftovers);
    const isFlowing = isHeld || (moved > 0 && !pids.some(isSource));
    backlog -= moved;
    if (moved > 0) movedAt = now;
    const isProven = isHeld && backlog > 0;
    const isPaused = isHeld && now - movedAt > SHARE_OF_WRITE * lingerMs;
    if (!isProven) unprovenMs -= now - lookedAt;
    const isBelieved = isFlowing && unprovenMs > 0 && backlog > -MOST_UNPROVEN_BYTES;
    if (!hasClockStarted || isProven || isBelieved) leftMs = lingerMs;
    else if (!isPaused) leftMs -= now - lookedAt;
    [busy, last, lookedAt] = [new Set(pids), next, now];
  }
  return busy;
}

function* watch(leftovers: Leftovers): Steps<void> {
  const { system, pids, report } = leftovers;
  const [startedAt, first] = [system.now(), look(leftovers)];
  while (pids().length > 0 && system.now() - startedAt < WATCH_MS) {
    yield pollDelay(system.now() - startedAt);
  }
  const busy = sort(leftovers, first, look(leftovers));
  report(busy);
  if (busy.size > 0) report(yield* linger(leftovers, first, busy), 'timeUp');
}

/**
 * Starts the watch. Its timers do not keep the event loop alive: whoever waits for the leftovers
 * does that.
 */
export function watchLeftovers(leftovers: Leftovers): void {
  const [{ system, pids, lingerMs, report }, steps] = [leftovers, watch(leftovers)];
  const advance = (): void => {
    const { value: step } = attempt(() => steps.next());
    if (step?.done === false) system.setTimer(step.value, advance, false);
    if (step) return;
    // A read failed, so any leftover may be busy. All get `lingerMs`.
    const all = new Set(attempt(pids).value);
    report(all);
    system.setTimer(lingerMs, () => report(all, 'timeUp'), false);
  };
  advance();
}
