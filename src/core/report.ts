import type { ProcessRow } from './rows.js';

/**
 * What became of a process. `exited`, `killed` (it took force), `gone` (it was dead before),
 * `reused` and `spared` are success. With `denied`, `unverified` or `survived` the call fails.
 */
export type Outcome =
  'exited' | 'killed' | 'gone' | 'reused' | 'spared' | 'denied' | 'unverified' | 'survived';

/** A process in a report, with as much of its row as was known. */
export type ReportedProcess = Partial<ProcessRow> & { pid: number; outcome: Outcome };

/** The account of a kill, whether it succeeded or not. */
export interface KillReport {
  /** Whether any process was killed by force. */
  escalated: boolean;
  durationMs: number;
  /** `kernel`: nothing can have escaped unseen. `observed`: every process that we saw. */
  containment: 'kernel' | 'observed';
  processes: ReportedProcess[];
}

/** The hidden key of a tree's result that lists the leftovers which were ended while still busy. */
export const CUT_SHORT = Symbol.for('proctable.cutShort');
