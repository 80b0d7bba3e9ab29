// A container holds a tree together where parent links cannot: a keeper on POSIX, a Job Object on
// Windows. It has one life: pending, running, and then empty or lost.
import type { ChildProcess, SpawnOptions, StdioOptions } from 'node:child_process';
import type { ExitStatus } from '../core/exit-status.js';
import type { KillReport } from '../core/report.js';
import type { ProcessRow } from '../core/rows.js';
import type { Signal } from '../core/signals.js';
import type { Verbatim } from '../core/verbatim.js';
import { nextTick } from './originals.js';

/** The options of `spawn` that matter only while the command starts. */
export type StartOptions = Omit<SpawnOptions, 'signal' | 'killSignal' | 'timeout'>;

/** One entry for each of the command's descriptors. */
export type StdioList = Exclude<StdioOptions, string>;

/** What to run. */
export interface Launch {
  /**
   * `command`, `args` and `options` are as the caller gave them. Windows passes them to `spawn`.
   */
  command: string;
  args: string[];
  options: StartOptions;
  /** `file` and `argv` are what a keeper executes, with `shell` and `argv0` applied. */
  file: string;
  argv: string[];
  stdio: StdioList;
  /** It takes the place of `file`, `argv` and the environment. */
  verbatim: Verbatim | undefined;
}

/** When and how a container kills its tree if the owner does not. */
export interface Backstop {
  killSignal: Signal;
  /** The time-out, counted from the command's start. Undefined if there is none. */
  timeoutMs: number | undefined;
  /** How long the owner's kill may wait on its `ask` callback before it sends the polite signal. */
  askMs: number;
  graceMs: number;
  confirmMs: number;
  escalate: boolean;
  /**
   * How long busy leftovers get to finish. With 0, all leftovers count as idle. Undefined if
   * leftovers are not killed at all.
   */
  lingerMs: number | undefined;
  /** True if the tree has a `spare` callback, which only the owner can call for a member. */
  maySpare: boolean;
}

/**
 * What the owner tells its container of a member. `owed`: the member has yet to get the polite
 * signal. `asked`: it has had it. `spared`: it is to live.
 */
export type Standing = 'owed' | 'asked' | 'spared';

/** How the busy leftovers are getting on. `quiet`: none has shown any work of late. */
export const PACES = ['working', 'quiet', 'timeUp'] as const;
export type Pace = (typeof PACES)[number];

/** What a container tells its tree. */
export interface Listener {
  /** The command runs, or `failure` says why it never will. */
  onStart(): void;
  /** The command has exited, or something else in the container is not as it was. */
  onChange(): void;
}

/**
 * The fields hold the latest news that has been read, and `catchUp` reads more. This base class
 * holds no process, and is used as it is for a command that is never started.
 */
export class Container {
  /** `lost`: the container broke while it held processes, as when its keeper is killed. */
  stage: 'pending' | 'running' | 'empty' | 'lost' = 'pending';
  /** The command's PID. */
  pid: number | undefined = undefined;
  /** The command's row. Null if it has not started, or if the system withholds it. */
  root: ProcessRow | null = null;
  /**
   * The command's raw start time, as in a token. A keeper reports it even if we never saw the
   * command's row.
   */
  rootStart: bigint | undefined = undefined;
  /**
   * The members that were orphaned to some process other than the keeper: their raw start times, by
   * PID.
   */
  strays: ReadonlyMap<number, bigint> = new Map();
  /** How the command ended, once it has. */
  status: ExitStatus | undefined = undefined;
  /** Why the command never started. */
  failure: Error | undefined = undefined;
  /**
   * The PIDs of the leftovers that have work to finish. Undefined until the command has exited and
   * its leftovers have been sorted into busy and idle, which never happens with `leftovers:
   * 'wait'`. Empty once their time is up.
   */
  busy: ReadonlySet<number> | undefined = undefined;
  pace: Pace = 'working';
  /**
   * Every PID that has been in `busy`. A kill that ends one of these may have cut its output short.
   */
  readonly everBusy = new Set<number>();
  /**
   * True once the container has begun to kill the tree itself, because the owner has not done so in
   * time after the time-out or `markDue`.
   */
  isOverdue = false;
  /**
   * The processes that the container has ended in the owner's place, with their outcomes, by PID.
   */
  readonly ended = new Map<number, 'exited' | 'killed'>();
  /**
   * Passes the command's exit to the `child` that the user sees. It is called after the tree's
   * listener.
   */
  onExit: ((status: ExitStatus) => void) | undefined = undefined;
  #listener: Listener | undefined;

  /** `kernel`: no member can leave it, so `isEmpty()` alone proves that the tree is dead. */
  get containment(): KillReport['containment'] {
    return 'kernel';
  }

  /**
   * The PID of the keeper, whose children are all members. Undefined if there is no keeper, or it
   * is gone. Read this after a pass, not before: a keeper that is still there afterwards has held
   * its PID throughout the pass.
   */
  get keeperPid(): number | undefined {
    return undefined;
  }

  /** Whether nothing is left in it, or it is lost. No kill is proven before it says so. */
  isEmpty(): boolean {
    return this.stage === 'empty' || this.stage === 'lost';
  }

  /** Kills by force all that is in it, seen or not. Never called when a member is to live. */
  killAll(): void {}

  /**
   * Called once the command runs. A container that does not catch every descendant by itself calls
   * `members`, which looks for them.
   */
  begin(_members: () => ProcessRow[]): void {}

  /** Lets go of the tree: from now on the container kills nobody. */
  release(): void {}

  /**
   * The kernel's total of CPU time for the tree, the dead included. A Job knows it at any time, and
   * a keeper only once it is empty.
   */
  cpuTimeMs(): number | undefined {
    return undefined;
  }

  /**
   * Tells the container each member's standing, by start token. A member that is left out is gone.
   */
  tell(_standings: ReadonlyMap<string, Standing>): void {}

  /**
   * The rows of the processes that are in the container, whatever their parents. `rowOf` looks in a
   * pass.
   */
  holds(_rowOf: (pid: number) => ProcessRow | undefined): readonly ProcessRow[] {
    return [];
  }

  /** Reads the container's pending news now, without waiting for the event loop. */
  catchUp(): void {}

  /** Cancels the start of a command that is still pending, with `why` as the failure. */
  withdraw(_why?: Error): void {}

  /**
   * The owner calls this before each kill, and the container then sends no polite signal until
   * `unclaim`. Returns a test of whether a process has been asked already: by the container, or
   * with this same signal by a kill of a larger tree that holds the container.
   */
  claim(_signal: Signal): (row: ProcessRow) => boolean {
    return () => false;
  }

  unclaim(): void {}

  /**
   * Says that the tree is to end now, so that the container steps in if the owner's own kill keeps
   * failing.
   */
  markDue(): void {}

  /**
   * Says that the owner is about to exit. `isInterrupted`: it exits in answer to a Ctrl-C, which
   * the tree has had too.
   */
  expectExit?(isInterrupted: boolean): void;

  /**
   * Sets the listener. If the command has already started or failed, `onStart` is called at once.
   */
  serve(listener: Listener): void {
    this.#listener = listener;
    if (this.stage !== 'pending') listener.onStart();
  }

  start(pid: number, root: ProcessRow | null): void {
    [this.stage, this.pid, this.root] = ['running', pid, root];
    this.#listener?.onStart();
  }

  fail(failure: Error, stage: 'empty' | 'lost' = 'empty'): void {
    [this.stage, this.failure] = [stage, failure];
    this.#listener?.onStart();
  }

  exit(status: ExitStatus): void {
    this.status = status;
    this.announce();
    nextTick(() => this.onExit?.(status));
  }

  sortLeftovers(busy: ReadonlySet<number>, pace: Pace = 'working'): void {
    for (const pid of busy) this.everBusy.add(pid);
    [this.busy, this.pace] = [pace === 'timeUp' ? new Set() : busy, pace];
    this.announce();
  }

  /**
   * Calls `onChange` on the next tick. News may be read in the middle of a pass or a blocking kill,
   * where the listener must not run.
   */
  announce(): void {
    nextTick(() => this.#listener?.onChange());
  }
}

/** A command that we have spawned. If it never started, `child` has no `pid` and emits `'error'`. */
export interface Started {
  container: Container;
  child: ChildProcess;
}

/** A process that another library has spawned. */
export interface Spawned {
  /** Undefined if the spawn failed. */
  pid: number | undefined;
  /** Null if the process has already ended. */
  row: ProcessRow | null;
  /** The process as a ChildProcess, if that is how it was given. */
  child: ChildProcess | undefined;
}

/** A container that is pending until another library does the spawning. */
export interface Offer extends Container {
  /** What that library is to spawn. */
  readonly command: string;
  readonly args: string[];
  attach(spawned: Spawned): void;
}
