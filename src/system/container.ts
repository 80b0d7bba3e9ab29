// A container holds a tree together where parent links cannot: a keeper on POSIX, a Job Object on
// Windows. `System.startContained` makes one.
import type { ChildProcess, SpawnOptions, StdioOptions } from 'node:child_process';
import type { KillReport } from '../core/report.js';
import type { ProcessRow } from '../core/rows.js';
import type { Signal } from '../core/signals.js';

/** The options of `spawn` that matter only while the command starts. */
export type StartOptions = Omit<SpawnOptions, 'signal' | 'killSignal' | 'timeout'>;

/** One entry for each of the command's descriptors. */
export type StdioList = Exclude<StdioOptions, string>;

/** What to run. */
export interface Launch {
  /** As they were given, for `spawn`. */
  command: string;
  args: string[];
  options: StartOptions;
  /** As POSIX is to execute them. */
  file: string;
  argv: string[];
  stdio: StdioList;
}

/** How a container kills its tree once the owner has died. */
export interface OrphanPlan {
  killSignal: Signal;
  graceMs: number;
  confirmMs: number;
  escalate: boolean;
  /** How long busy leftovers get after the command's end. With 0 none is looked for. */
  lingerMs: number;
}

export interface Container {
  /** The command. If it never started, it has no `pid` and emits `'error'`. */
  readonly child: ChildProcess;
  /** The command's row. Null if it never started, or if the system withholds it. */
  readonly root: ProcessRow | null;
  /** `kernel`: no member can leave it, so `isEmpty()` alone proves that the tree is dead. */
  readonly containment: KillReport['containment'];
  /** Whether it broke while it held processes. It then counts as empty. */
  readonly isLost: boolean;
  /** Whether the command is known to have exited, perhaps before `child` has said so. */
  readonly hasExited: boolean;
  /**
   * The process whose children are all members; undefined if there is none, or it is gone. Ask
   * after a pass: a keeper that is still there has held its PID throughout that pass.
   */
  readonly keeperPid: number | undefined;
  /** The rows of a pass that a Job holds, whatever their parents. */
  holds(rowOf: (pid: number) => ProcessRow | undefined): readonly ProcessRow[];
  /** Whether nothing is left in it. No kill is proven before it says so. */
  isEmpty(): boolean;
  /** Kills by force all that is in it, seen or not. Never called when a member is to live. */
  killAll(): void;
  /**
   * Called once, before `spawnTree` returns. The container may call `members` at once, to learn of
   * those that it cannot see itself. It calls `onChange` from the event loop when it has emptied
   * or been lost.
   */
  begin(members: () => ProcessRow[], onChange: () => void): void;
  /** From now on the owner's death kills nobody. */
  release(): void;
  /**
   * For when the command has exited: the PIDs of the members that are passing on its output, or
   * cleaning up after a Ctrl-C. It takes up to 200 ms to tell them from the idle ones.
   */
  busyLeftovers?(): Promise<ReadonlySet<number>>;
  /** The kernel's total for the tree, the dead included: always in a Job, and else once empty. */
  cpuTimeMs?(): number | undefined;
  /** Says that the owner is about to exit, perhaps because of a Ctrl-C that the tree has had too. */
  expectInterruption?(): void;
}

/** A process that another library has spawned. */
export interface Spawned {
  /** Undefined if the spawn failed. */
  pid: number | undefined;
  /** Null if it has already ended. */
  row: ProcessRow | null;
  /** The process as a ChildProcess, if that is how it was given. */
  child: ChildProcess | undefined;
}

/** A container that waits for another library to do the spawning. */
export interface Offer {
  /** What that library is to spawn. */
  readonly command: string;
  readonly args: string[];
  attach(spawned: Spawned): void;
  /** Hears now of a start that has happened, without waiting for the event loop. */
  catchUp(): void;
  /** If the command has not started, it now never will: the container is then a vacant one. */
  withdraw(): void;
}

/** The container of a command that never started. */
export function vacant(child: ChildProcess): Container {
  return {
    child,
    root: null,
    containment: 'kernel',
    isLost: false,
    hasExited: true,
    keeperPid: undefined,
    holds: () => [],
    isEmpty: () => true,
    killAll() {},
    begin() {},
    release() {},
  };
}
