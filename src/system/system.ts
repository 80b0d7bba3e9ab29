// Everything that policy may know of the operating system. The addon implements it, and so does
// the model kernel of the tests. A call that cannot tell throws a ProcessTableError.

import type { AnyColumn } from '../core/columns.js';
import type { ExitStatus } from '../core/exit-status.js';
import type { Senders } from '../core/interrupts.js';
import type { BaseRow, ProcessRef, ProcessRow } from '../core/rows.js';
import type { Platform, Signal } from '../core/signals.js';
import type { TokenScope } from '../core/token.js';
import type { FileQuery, FileReading } from './files.js';
import type { ListenerQuery, ListenerReading } from './listeners.js';
import type { Rules } from './rules.js';

export interface Host extends TokenScope {
  /** Some sandboxes report every start time as 0, so that no identity can be checked. */
  hasStartTimes: boolean;
  raceFreeSignals: boolean;
}

export interface Query {
  /**
   * - `all`: every process.
   * - `pids`: exactly those of `pids` that exist.
   * - `trees`: at least `pids` and their descendants.
   * - `group`: at least the process `pids[0]` and the members of the group with that id.
   */
  scope: 'all' | 'pids' | 'trees' | 'group';
  pids?: readonly number[];
  columns?: readonly AnyColumn[];
  /** Gives each row an `env` with these variables, and no others. */
  env?: readonly string[];
  /** Fills the reading's `marks`, `versions` and `heeded`. */
  forTree?: boolean;
}

/** A process that exists but would not be read. */
export interface Unreadable {
  pid: number;
  ppid: number | null;
  pgid: number | null;
  sid: number | null;
  exited: boolean;
}

/** The result of one pass. */
export interface Reading<Row extends BaseRow = ProcessRow> {
  /** In ascending order of PID. */
  rows: Row[];
  unreadable: Unreadable[];
  /**
   * True if the system hides some processes altogether, so that they are not even in `unreadable`.
   */
  hidden: boolean;
  /**
   * False if processes kept forking or exiting until the pass gave up, so that a row may be
   * missing.
   */
  settled: boolean;
  /** The PIDs of those whose every thread is stopped. */
  stopped: ReadonlySet<number>;
  /** The PIDs of the processes that have begun to exit, but are not yet zombies (macOS). */
  exiting: ReadonlySet<number>;
  /** By PID: the mark that a process has inherited or been given. See members/traces.ts. */
  marks: ReadonlyMap<number, number>;
  /** By PID: the mark that the system itself gives to a process's next child (macOS). */
  versions: ReadonlyMap<number, number>;
  /** By PID: the signals up to 31 that it catches, ignores or blocks, each as bit n - 1 (Linux). */
  heeded: ReadonlyMap<number, number>;
}

/**
 * Where to seek the orphans of a tree's sessions. `adopters` are the processes that an orphan
 * usually goes to. In the order of `OrphanSearch` in native/backend.h.
 */
export const ORPHAN_SEARCHES = ['nowhere', 'adopters', 'everywhere'] as const;

export type OrphanSearch = (typeof ORPHAN_SEARCHES)[number];

/** How to seek the orphans that only a mark or a stream ties to a tree. */
export interface TraceSearch {
  /** Where to seek them among processes of any age. */
  amongOld: OrphanSearch;
  /** Also try every PID that was handed out after this one. 0 turns that off. */
  newbornsAfter: number;
  /** The count of forks at which the PIDs may have come round, so that `newbornsAfter` misleads. */
  lapsAt: number;
  /** Besides the marks of the kin, seek the marks that name these PIDs. */
  marked: readonly number[];
  /** Our descriptors of the children's piped stdout and stderr. */
  streams: readonly number[];
}

export interface KinReading extends Reading {
  /** The ids whose orphans were not sought everywhere, so that one may be missing. */
  partlySearched: ReadonlySet<number>;
}

/** Where the kernel stands in handing out PIDs. */
export interface PidClock {
  lastPid: number;
  /** Grows by at least one for each process born. */
  forks: number;
  /** Fewer forks than this cannot bring `lastPid` full circle. */
  lap: number;
  /** The raw start time of a process born now. */
  tick: number;
}

/** The kernel's answer to a signal. A zombie may give any of the three. */
export type Delivery = 'sent' | 'gone' | 'denied';

/**
 * A hold on one process, which never passes to a later holder of its PID. Without a kernel handle
 * it checks the start time before each use, which leaves a short race.
 */
export interface Handle {
  /** Whether a kernel handle is held. On Windows that reserves the PID. */
  readonly held: boolean;
  signal(signal: Signal): Delivery;
  /**
   * Signals the group that the process leads or led, through the handle and not by the group's id.
   * Null if the system cannot do that.
   */
  signalGroup(signal: Signal): Delivery | null;
  /** Gives it a mark, which all that it starts will inherit. False if that is refused. */
  mark(mark: number): boolean;
  hasExited(): boolean;
  /** Calls `onExit` once, from the event loop or from `System.block`. False: poll instead. */
  watch(onExit: () => void): boolean;
  /** Notes that we have stopped it, so that it is continued even if this thread is terminated. */
  setFrozen(what: 'process' | 'group', frozen: boolean): void;
  close(): void;
}

/** Whom to ask to end, where there is no signal for that. */
export interface EndRequest {
  doomed: readonly ProcessRef[];
  /**
   * The rest of the tree. No Ctrl-C is sent to a console that holds one of these, or a stranger.
   */
  others: readonly ProcessRef[];
  /** If true, a process that is in neither list is treated like its nearest listed ancestor. */
  takesNewborns: boolean;
  /** How long the call may block. */
  limitMs: number;
}

export interface SentRequest {
  /** The PIDs of the processes that the request reached, newborns included. */
  reached: number[];
  /** Until this is called, no kill in any program sends them another Ctrl-C. */
  close(): void;
}

export interface SamplerQuery {
  columns: readonly (AnyColumn | 'name')[];
  /** Undefined for every process. */
  pids: readonly number[] | undefined;
  /** Undefined for the default. */
  maxHandles: number | undefined;
  /** How old a value may be, apart from who exists, the tokens, `ppid` and `zombie`. */
  maxAgeMs: number;
}

/** The part of a reading that a table is made of. */
export type Listing<Row extends BaseRow = BaseRow> = Pick<
  Reading<Row>,
  'rows' | 'unreadable' | 'hidden' | 'settled'
>;

/** The rows that two listings do not share, in ascending order of PID. */
export interface RowChanges {
  before: BaseRow[];
  after: BaseRow[];
}

/**
 * One read of a sampler. `rows` may be a getter that builds a new list each time, and that `{
 * ...sample }` does not copy.
 */
export interface Sample extends Listing {
  /** What has changed since the last sample. Null if the caller has to compare the two itself. */
  changes: RowChanges | null;
}

/** A sampler. Do not start a read while another is under way. */
export interface SamplerSource {
  /** Rows that have not changed may be the same objects as last time. */
  read(): Sample;
  /** Off the main thread. If the source is closed meanwhile, the result means nothing. */
  readAsync(): Promise<Sample>;
  close(): void;
}

/** Keeps a process's status within reach, where the system allows, even after it is reaped. */
export interface ExitRecord {
  /** For a process that has exited. `pending`: the system may yet tell, so ask again. */
  read(): ExitStatus | 'pending' | 'withheld';
  close(): void;
}

/** What a process needs if it is to inherit orphans, and reap them. */
export interface Adoption {
  /** Orphans go to the main thread, and the calls about children see only the calling thread's. */
  isMainThread(): boolean;
  isSubreaper(): boolean;
  setSubreaper(on: boolean): void;
  /** This thread's children that have exited, whether it started them or inherited them. */
  zombies(): number[];
  /** Reaps `pid` if it is one of `zombies()`, and otherwise does nothing. */
  reap(pid: number): void;
  /** The CPU time in milliseconds of each other thread that is not asleep, by its id. */
  busyThreads(): Map<number, number>;
  /** Calls back when a child may have exited, until the function returned is called. */
  onChildExit(callback: () => void): () => void;
  /** Resolves after the event loop has polled for events. Call it from a timer. */
  afterPoll(): Promise<void>;
}

export interface System {
  readonly platform: Platform;
  readonly rules: Rules;
  /** The caller's PID. */
  readonly pid: number;

  host(): Host;
  read(query: Query): Reading;
  readAsync(query: Query): Promise<Reading>;
  /**
   * Reads at least the caller, its ancestors, and the kin of `ids`, as with `forTree`: each process
   * that has one of them as its PID, parent, group or session, or that `traces` leads to, and then
   * the kin of those. A search everywhere leaves no id partly searched. Null when only a read of the
   * whole table can tell as much.
   */
  readKin(ids: readonly number[], search: OrphanSearch, traces: TraceSearch): KinReading | null;
  /** Those of `pids` whose stdout or stderr is the far end of one of our descriptors `streams`. */
  writersAmong(pids: readonly number[], streams: readonly number[]): number[];
  /** Those of `pids` that are the init of a PID namespace below ours. */
  initsAmong(pids: readonly number[]): number[];
  openSampler(query: SamplerQuery): SamplerSource;
  /** Null where the system does not tell. */
  pidClock(): PidClock | null;
  /** Every child that this thread has ever had. Null if that cannot be told. */
  childrenEver(): number[] | null;

  /** Null when the process is gone. For a zombie it may be either null or a handle. */
  open(ref: ProcessRef): Handle | null;
  /** Signals a group by its id, so the caller must have proved that the id has not been reused. */
  signalGroup(pgid: number, signal: Signal): Delivery;

  /**
   * Windows only. Posts WM_CLOSE to the windows of the doomed, and sends Ctrl-C to each console that
   * holds nobody else. Undefined if the helper that does so is not to be had.
   */
  requestEnd(request: EndRequest): SentRequest | undefined;
  /** The PIDs of those on the caller's console. Only Windows has any. */
  consolePids(): number[];

  /** Whether the process ignores the signal. False if the system does not say. */
  ignoresSignal(pid: number, signal: Signal): boolean;
  /** Whether every thread sleeps, and so is not in a fork. False also where it does not tell. */
  isAsleep(pid: number): boolean;
  /**
   * Whether the process may be in `sigwait`. During that call `heeded` lacks the signals that it
   * waits for.
   */
  mayAwaitSignal(pid: number): boolean;

  listeners(query: ListenerQuery): ListenerReading;
  listenersAsync(query: ListenerQuery): Promise<ListenerReading>;
  fileUsers(query: FileQuery): FileReading;
  fileUsersAsync(query: FileQuery): Promise<FileReading>;
  /**
   * Null when the process is gone, or its status is withheld from us. It still works for a zombie.
   */
  openExitRecord(ref: ProcessRef): ExitRecord | null;
  /** Null on a system that gives no orphan to an ordinary program. */
  adoption(): Adoption | null;

  /** Puts off the signals that would end the program, until the function that it returns is called. */
  holdInterrupts(): () => void;
  /** Null where the sender of a signal cannot be learnt: on Windows, and under Bun. */
  senders(): Senders | null;

  /** Epoch milliseconds, as in a row's `startTime`. */
  wallTime(): number;
  /** Monotonic milliseconds. */
  now(): number;
  /** Holds the thread for up to `ms`, or until it has delivered an exit event. */
  block(ms: number): void;
  /**
   * Returns a function that cancels the timer. A very long one may fire early. With 0 ms and
   * `keepAlive` it fires at the end of this turn of the event loop.
   */
  setTimer(ms: number, callback: () => void, keepAlive: boolean): () => void;
}

/** Whether a reading lists every process in its scope. */
export function isComplete(reading: Listing): boolean {
  return reading.settled && !reading.hidden && reading.unreadable.length === 0;
}

export function isAlive(row: BaseRow, reading: Reading<BaseRow>): boolean {
  return !row.zombie && !reading.exiting.has(row.pid);
}
