import type { Column } from '../core/columns.js';
import type { KillReport } from '../core/report.js';
import type { ProcessRow, RowWith } from '../core/rows.js';
import type { Signal } from '../core/signals.js';
import type { WaitOptions } from '../identity/wait.js';
import type { KillOptions } from '../kill/options.js';

/** What a whole tree is using. A sum is null if the system withholds a part of it. */
export interface TreeUsage {
  /** The members that live. */
  processes: number;
  /** Includes the members that have ended, and never falls. */
  cpuTimeMs: number | null;
  footprintBytes: number | null;
}

/** The most that a tree may use. They are polled, so it can be above one until the next poll. */
export type TreeLimits = { [Name in keyof TreeUsage]?: number | undefined };

/** When an owned tree is killed, and how, unless a call to `kill` says otherwise. */
export interface OwnOptions extends KillOptions {
  /** Aborting it kills the tree, also if it is aborted already. */
  signal?: AbortSignal | undefined;
  /**
   * Kill the tree when this process gets SIGINT, SIGTERM or SIGHUP, and then die of that signal,
   * unless the program has a listener of its own. A second Ctrl-C forces. Default: false, or
   * under `track` the same as `killOnExit`.
   */
  killOnSignal?: boolean | undefined;
  /** The tree is killed when it exceeds one of these. */
  limits?: TreeLimits | undefined;
  /**
   * The longest pause between looks for new members, and between checks of the limits. Default:
   * 250.
   */
  pollMs?: number | undefined;
}

/** A tree that is followed over time. Disposing of it kills it. */
export interface ProcessTree extends AsyncDisposable {
  /** Null if it has not started, or was already gone. */
  readonly root: ProcessRow | null;
  /** Rescans, and returns the members that live. */
  members<C extends Column = never>(options?: { include?: readonly C[] | undefined }): RowWith<C>[];
  /** Signals each member once, parents first, and returns those that got it. Default: SIGTERM. */
  sendSignal(signal?: Signal): ProcessRow[];
  /** Rescans, and adds up what the members use. */
  usage(): TreeUsage;
  /** The same as `usage`, but the members are measured off the main thread. */
  usageAsync(): Promise<TreeUsage>;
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

/** How a command and its tree ended. */
export interface TreeResult {
  /** The command's exit code. Null if a signal ended it. */
  exitCode: number | null;
  signal: NodeJS.Signals | null;
  /** The first cause of the tree's end, whatever the command then made of it. */
  reason: 'exit' | 'kill' | 'timeout' | 'abort' | 'limit';
  /** The limit that was exceeded, if the reason is `'limit'`. */
  limit?: keyof TreeUsage;
  /**
   * The report of the kills that ended the tree, leftovers included. Null if nothing had to be
   * killed.
   */
  report: KillReport | null;
  /** The CPU time of the whole tree, including members that have ended. */
  cpuTimeMs: number | null;
}
