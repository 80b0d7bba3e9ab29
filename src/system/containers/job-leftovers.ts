// Tells the leftovers in a Job that have work to finish from those that would only go on idling.
import type { Readable } from 'node:stream';
import { pollDelay, type Steps } from '../steps.js';
import type { System } from '../system.js';

// How long leftovers are watched for output.
const WATCH_MS = 200;

export interface Leftovers {
  system: System;
  /** Those in the Job now. */
  pids(): number[];
  /** The command's stdout and stderr, if they are piped to us. */
  outputs: readonly (Readable | null)[];
  lingerMs: number;
  /** As `Container.sortLeftovers`. */
  report(busy: ReadonlySet<number>, isTimeUp: boolean): void;
}

/** Windows does not say where a process's input comes from, so the busy are those that write. */
export function* watchLeftovers({
  system,
  pids,
  outputs,
  lingerMs,
  report,
}: Leftovers): Steps<void> {
  const written = (): Map<number, unknown> => {
    const { rows } = system.read({ scope: 'pids', pids: pids(), columns: ['writtenBytes'] });
    return new Map(rows.map((row) => [row.pid, 'writtenBytes' in row && row.writtenBytes]));
  };
  const [startedAt, before] = [system.now(), written()];
  while (pids().length > 0 && system.now() - startedAt < WATCH_MS) {
    yield pollDelay(system.now() - startedAt);
  }
  // Behind a reader that is slow, a writer is blocked, and cannot be told from the idle.
  const isBackedUp = outputs.some((it) => it && it.readableLength >= it.readableHighWaterMark);
  const busy = [...written()].filter(([pid, bytes]) => isBackedUp || bytes !== before.get(pid));
  report(new Set(busy.map(([pid]) => pid)), false);
  if (busy.length === 0) return;
  for (const since = system.now(); pids().length > 0 && system.now() - since < lingerMs; ) {
    yield pollDelay(system.now() - since);
  }
  report(new Set(pids()), true);
}
