// Tells the leftovers in a Job that have work to finish from those that would only go on idling, and
// keeps the time that the busy ones get. Windows does not say where a process's streams lead, only
// how much it has read, written and computed. native/keeper/linger.h has the rule in full.
import type { Readable } from 'node:stream';
import { attempt } from '../../core/attempt.js';
import { pollDelay, type Steps } from '../steps.js';
import type { System } from '../system.js';

// How long leftovers are watched for signs of work.
const WATCH_MS = 200;
// CPU time comes in ticks of 16 ms, and one of those may fall on a process that only has a timer.
const LEAST_WORK_MS = 30;
// A filter looks like a server that reads and writes, and `type` like an endless producer. So they
// are believed only so many times lingerMs, so long and for so much output.
const UNPROVEN_LINGERS = 30;
const LONGEST_UNPROVEN_MS = 30_000;
const MOST_UNPROVEN_BYTES = 16 * 2 ** 20;
// A writer that is not believed pays this share of lingerMs for each write, however long it waits.
const SHARE_OF_WRITE = 0.25;

const COUNTS = ['readBytes', 'writtenBytes', 'cpuTimeMs', 'footprintBytes'] as const;

type Count = (typeof COUNTS)[number];
type Look = Map<number, { ppid: number } & Record<Count, number>>;

export interface Leftovers {
  system: System;
  /** Those in the Job now. */
  pids(): number[];
  /** The command's stdout and stderr, if they are piped to us. */
  outputs: readonly (Readable | null)[];
  lingerMs: number;
  /** How many kills have ended. The first after the sorting is that of the idle. */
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

/** Behind a reader that is slow, a writer is blocked, and cannot be told from the idle. */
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

/** Returns those that are still busy when their time is up. `first` is from before the sorting. */
function* linger(leftovers: Leftovers, first: Look, sorted: Set<number>): Steps<Set<number>> {
  const { system, lingerMs } = leftovers;
  const [startedAt, killsBefore] = [system.now(), leftovers.kills()];
  let [busy, last] = [sorted, look(leftovers)];
  let [lookedAt, movedAt, leftMs] = [startedAt, startedAt, lingerMs];
  let unprovenMs = Math.min(UNPROVEN_LINGERS * lingerMs, LONGEST_UNPROVEN_MS);
  // What the command has left of its output is no larger than the memory of its leftovers.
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

/** It does not keep the event loop alive: whoever waits for the leftovers does. */
export function watchLeftovers(leftovers: Leftovers): void {
  const [{ system, pids, lingerMs, report }, steps] = [leftovers, watch(leftovers)];
  const advance = (): void => {
    const { value: step } = attempt(() => steps.next());
    if (step?.done === false) system.setTimer(step.value, advance, false);
    if (step) return;
    // While we cannot see, any of them may be busy.
    const all = new Set(attempt(pids).value);
    report(all);
    system.setTimer(lingerMs, () => report(all, 'timeUp'), false);
  };
  advance();
}
