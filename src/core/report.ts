import type { ProcessRow } from './rows.js';

/**
 * What became of a process. `exited`, `killed` (it took force), `gone` (it was dead before),
 * `reused` and `spared` are success. With `denied`, `unverified` or `survived` the call fails.
 */
export type Outcome =
  'exited' | 'killed' | 'gone' | 'reused' | 'spared' | 'denied' | 'unverified' | 'survived';

/** A process in a report, with as much of its row as was known. */
export type ReportedProcess = Partial<ProcessRow> & { pid: number; outcome: Outcome };

/** What tells an entry from the others: its start token, or its PID if it was never seen. */
export function keyOf(entry: ReportedProcess): string | number {
  return Object.hasOwn(entry, 'startToken') ? `${entry.startToken}` : entry.pid;
}

/** The account of a kill, whether it succeeded or not. */
export interface KillReport {
  /** Whether any process was killed by force. */
  escalated: boolean;
  durationMs: number;
  /** `kernel`: nothing can have escaped unseen. `observed`: every process that we saw. */
  containment: 'kernel' | 'observed';
  processes: ReportedProcess[];
}

/** The leftovers that were ended while still busy, and whether `lingerMs` was the cause. */
export interface CutShort {
  processes: ReportedProcess[];
  isTimeUp: boolean;
}

/** The key of the non-enumerable `CutShort` on a tree's result, which the CLI reads. */
export const CUT_SHORT = Symbol.for('proctable.cutShort');
