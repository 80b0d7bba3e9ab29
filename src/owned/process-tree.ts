import type { KillReport } from '../core/report.js';
import type { ProcessRow } from '../core/rows.js';
import type { KillOptions } from '../kill/options.js';
import type { WaitOptions } from '../kill/wait.js';

/** How an owned tree is killed, unless a call to `kill` says otherwise. */
export interface OwnOptions extends KillOptions {
  /** Aborting it kills the tree, also if it is aborted already. */
  signal?: AbortSignal | undefined;
}

/** A tree that is followed over time. Disposing of it kills it. */
export interface ProcessTree extends AsyncDisposable {
  /** Null if it never started, or was already gone. */
  readonly root: ProcessRow | null;
  /** Rescans, and returns the members that live. */
  members(): ProcessRow[];
  /** Kills every member, as `killTree` does, even if the root has long exited. */
  kill(options?: KillOptions): Promise<KillReport>;
  /** `kill` for `'exit'` handlers, with the defaults of `killTreeSync`. */
  killSync(options?: KillOptions): KillReport;
  /** Resolves when no member lives. Rejects if a kill that nobody awaits, as on abort, failed. */
  wait(options?: WaitOptions): Promise<void>;
  /** Lets go without killing. Afterwards the tree has no members. */
  release(): void;
  /** What to save so that `killTree(JSON.parse(saved))` works after a restart. */
  toJSON(): ProcessRow[];
}
