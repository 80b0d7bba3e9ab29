// A container holds a tree together where parent links cannot: a keeper on POSIX, a Job Object on
// Windows. It has one life: pending, running, and then empty or lost.
import type { ChildProcess, SpawnOptions, StdioOptions } from 'node:child_process';
import type { ExitStatus } from '../core/exit-status.js';
import type { KillReport } from '../core/report.js';
import type { ProcessRow } from '../core/rows.js';
import type { Signal } from '../core/signals.js';
import { nextTick } from './originals.js';

/** The options of `spawn` that matter only while the command starts. */
export type StartOptions = Omit<SpawnOptions, 'signal' | 'killSignal' | 'timeout'>;

/** One entry for each of the command's descriptors. */
export type StdioList = Exclude<StdioOptions, string>;

/** The key of an option of `spawnTree` that only `proctable run` gives. */
export const VERBATIM = Symbol.for('proctable.verbatim');

/** What a POSIX command gets that `spawn` cannot express. Each character stands for one byte. */
export interface Verbatim {
  argv: string[];
  /** Each is NAME=VALUE. */
  variables: string[];
  /** Of stdin, stdout and stderr, those that have O_NONBLOCK, which `spawn` takes away. */
  nonBlocking: number[];
}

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
  /** It takes the place of `file`, `argv` and the environment. */
  verbatim: Verbatim | undefined;
}

/** When and how a container kills its tree if the owner does not. */
export interface Backstop {
  killSignal: Signal;
  /** From the command's start. Undefined for never. */
  timeoutMs: number | undefined;
  /** How long a kill of the owner's may take before its polite signal. */
  askMs: number;
  graceMs: number;
  confirmMs: number;
  escalate: boolean;
  /** How long busy leftovers get. With 0 none is looked for. Undefined if all may run on. */
  lingerMs: number | undefined;
  /** Whether the owner has to judge a member before anyone may kill it. */
  maySpare: boolean;
}

/** `owed`: it has yet to get the polite signal. */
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

/** Its fields are as last heard. As it stands it holds nothing, which serves for a failed start. */
export class Container {
  /** `lost`: it broke while it held processes. */
  stage: 'pending' | 'running' | 'empty' | 'lost' = 'pending';
  /** The command's. */
  pid: number | undefined = undefined;
  /** The command's row. Null if it has not started, or if the system withholds it. */
  root: ProcessRow | null = null;
  /** The command's start, as in a token. A keeper tells it even of one that we never saw. */
  rootStart: bigint | undefined = undefined;
  /** The starts, by PID, of the members that it has found below some other adopter. */
  strays: ReadonlyMap<number, bigint> = new Map();
  /** How the command ended, once it has. */
  status: ExitStatus | undefined = undefined;
  /** Why the command never started. */
  failure: Error | undefined = undefined;
  /**
   * The PIDs of the leftovers that have work to finish. Undefined until the command has exited and
   * they have been told from the idle, and for good if all may run on. None once their time is up.
   */
  busy: ReadonlySet<number> | undefined = undefined;
  pace: Pace = 'working';
  /** A kill that has to end one of these may have cut its output short. */
  readonly everBusy = new Set<number>();
  /** Whether it has begun to end the tree itself, as the owner had let the time for that pass. */
  isOverdue = false;
  /** By PID: those that it has signalled in the owner's place. */
  readonly ended = new Map<number, 'exited' | 'killed'>();
  /** For a stand-in for the command's ChildProcess. It hears of the exit after the tree. */
  onExit: ((status: ExitStatus) => void) | undefined = undefined;
  #listener: Listener | undefined;

  /** `kernel`: no member can leave it, so `isEmpty()` alone proves that the tree is dead. */
  get containment(): KillReport['containment'] {
    return 'kernel';
  }

  /**
   * The process whose children are all members; undefined if there is none, or it is gone. Ask
   * after a pass: a keeper that is still there has held its PID throughout that pass.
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

  /** Called once the command runs. It may call `members`, to learn of those that it cannot see. */
  begin(_members: () => ProcessRow[]): void {}

  /** From now on it kills nobody. */
  release(): void {}

  /** The kernel's total for the tree, the dead included: always in a Job, and else once empty. */
  cpuTimeMs(): number | undefined {
    return undefined;
  }

  /** Says how the members stand, by start token. One that is left out is gone. */
  tell(_standings: ReadonlyMap<string, Standing>): void {}

  /** The rows of a pass that it holds, whatever their parents. */
  holds(_rowOf: (pid: number) => ProcessRow | undefined): readonly ProcessRow[] {
    return [];
  }

  /** Hears now what has happened, without waiting for the event loop. */
  catchUp(): void {}

  /** If the command has not started, it now never will. */
  withdraw(_why?: Error): void {}

  /**
   * To be called before each kill. Until `unclaim` the container sends no polite signal. Returns the
   * test of who has had one from it, or has had this one from a kill of all that surrounds it.
   */
  claim(_signal: Signal): (row: ProcessRow) => boolean {
    return () => false;
  }

  unclaim(): void {}

  /** The tree is to end now, and the owner may be unable to see to it. */
  markDue(): void {}

  /** Says that the owner is about to exit, and whether in answer to a Ctrl-C that the tree has had. */
  expectExit?(isInterrupted: boolean): void;

  /** Calls `onStart` at once if that has happened already. */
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

  /** News is also heard in the middle of a pass or a blocking kill, where no listener may run. */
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
  /** Null if it has already ended. */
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
