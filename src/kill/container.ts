import type { KillReport } from '../core/report.js';
import type { ProcessRow } from '../core/rows.js';
import type { Pass } from './scanner.js';

/** Something that holds a tree together where parent links cannot: a keeper, or a Job Object. */
export interface Container {
  readonly containment: KillReport['containment'];
  /** The rows of a pass that are members on its word, whatever their parents and groups. */
  holds(pass: Pass): readonly ProcessRow[];
  /** Whether nothing is left in it. No kill is proven before it says so. */
  isEmpty(): boolean;
  /** Kills by force all that is in it, seen or not. Never called when a member is to live. */
  killAll(): void;
}
