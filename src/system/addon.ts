import type { NativeFileQuery } from './files.js';
import type { NativeListenerQuery } from './listeners.js';
import type { NativeQuery } from './native-query.js';
import type { Delivery, Host, PidClock } from './system.js';

export type NativeSampler = { readonly __brand: 'NativeSampler' };

export type NativeExitRecord = { readonly __brand: 'NativeExitRecord' };

export type NativeHold = { readonly __brand: 'NativeHold' };

export type NativeJob = { readonly __brand: 'NativeJob' };

export type NativeRequest = { readonly __brand: 'NativeRequest' };

export interface NativeHost extends Host {
  /** The unit of raw start times. */
  ticksPerMs: number;
}

/** What native/glue exports. A failure is an Error with `errno` and `syscall`. */
export interface Addon {
  host(): NativeHost;
  pidClock(): PidClock | null;
  read(query: NativeQuery): ArrayBuffer;
  readKin(
    query: NativeQuery,
    search: number,
    ...traces: [amongOld: number, newbornsAfter: number, marked: Int32Array, streams: Int32Array]
  ): [ArrayBuffer, partlySearched: Int32Array] | null;
  readAsync(query: NativeQuery): Promise<ArrayBuffer>;

  /** With `onlyChanges`, a sample has the rows that differ from the last one's, and those gone. */
  createSampler(
    query: NativeQuery,
    ...terms: [maxHandles: number, onlyChanges: boolean, inBackground: boolean]
  ): NativeSampler;
  /** One at a time, and none once it is closed. */
  sample(sampler: NativeSampler): ArrayBuffer;
  sampleAsync(sampler: NativeSampler): Promise<ArrayBuffer>;
  closeSampler(sampler: NativeSampler): void;

  /** Returns the id by which the calls below know the process. */
  open(pid: number, start: bigint): number | null;
  isHeld(id: number): boolean;
  signal(id: number, signal: number): Delivery;
  signalGroupOf(id: number, signal: number): Delivery | null;
  mark(id: number, mark: number): boolean;
  hasExited(id: number): boolean;
  setFrozen(id: number, bits: number): void;
  watch(id: number, onExit: () => void): boolean;
  close(id: number): void;
  signalGroup(pgid: number, signal: number): Delivery;

  /** Waits up to `timeoutMs` for an exit, and calls the listeners without the event loop. */
  deliverExits(timeoutMs: number): void;

  /** Returns a `ListenerReading` as JSON. */
  listeners(...query: NativeListenerQuery): string;
  listenersAsync(...query: NativeListenerQuery): Promise<string>;

  /** Returns a `FileReading` as JSON. */
  fileUsers(...query: NativeFileQuery): string;
  fileUsersAsync(...query: NativeFileQuery): Promise<string>;

  openExitRecord(pid: number, start: bigint): NativeExitRecord | null;
  /** The exit code, or the signal's number negated; null if withheld, and undefined if pending. */
  readExitRecord(record: NativeExitRecord): number | null | undefined;
  closeExitRecord(record: NativeExitRecord): void;

  // Linux only.
  isMainThread(): boolean;
  isSubreaper(): boolean;
  setSubreaper(on: boolean): void;
  listZombies(): Int32Array;
  listChildrenEver(): Int32Array | null;
  reap(pid: number): void;
  /** Each thread's id, and then its CPU time. */
  listBusyThreads(): Float64Array;

  // POSIX only.
  holdInterrupts(): NativeHold;
  releaseInterrupts(hold: NativeHold): void;
  traceSenders(signal: number, hasListener: boolean): void;
  /** `sender` is an index into `SENDERS`. */
  countSignals(signal: number, sender: number): number;
  lastSender(signal: number): number;
  isSignalOnItsWay(): boolean;
  /** Those above stderr. Unless they `mayBeMarked`, one that is close-on-exec is the runtime's. */
  inheritedDescriptors(mayBeMarked: boolean): Int32Array;
  isNonBlocking(fd: number): boolean;
  /** In these two, a NUL follows every string. */
  ownArguments(): Buffer;
  ownEnvironment(): Buffer;
  /** It returns only in PID 1, which the kernel shields from its own signals. */
  dieOf(signal: number): void;
  /** These sockets, and that of `closeTicket`, close with a Worker until `settleLoan` is called. */
  socketPair(): [number, number];
  settleLoan(fd: number): void;
  /** It waits that long for room, and with -1 for ever. */
  send(fd: number, bytes: Buffer, waitMs: number): void;
  /** Null at the end of the stream; undefined if nothing has come in that time. */
  receive(fd: number, waitMs: number): Buffer | null | undefined;
  writersAmong(streams: Int32Array, pids: Int32Array): Int32Array;
  initsAmong(pids: Int32Array): Int32Array;
  isAsleep(pid: number): boolean;
  mayAwaitSignal(pid: number): boolean;
  ignoresSignal(pid: number, signal: number): boolean;
  /** Returns the id by which the calls below know it. `onArrival` may be called in vain. */
  openReception(address: string, onArrival: () => void): number;
  offerTicket(reception: number, ticket: number, request: Buffer): void;
  /** The tickets that have been presented, and not yet closed. */
  listArrivals(reception: number): Uint32Array;
  /** Returns the socket of the stand-in that has presented it, if one has. */
  closeTicket(reception: number, ticket: number): number | null;
  closeReception(reception: number): void;

  // Windows only.
  createJob(): NativeJob;
  /** False if the process has exited. */
  addToJob(job: NativeJob, pid: number, start: bigint): boolean;
  isInJob(job: NativeJob, pid: number, start: bigint): boolean;
  listJob(job: NativeJob): Int32Array;
  jobCpuTime(job: NativeJob): number;
  terminateJob(job: NativeJob): void;
  /** Closes it without killing. */
  releaseJob(job: NativeJob): void;
  /** The first `doomed` of the processes are to end. */
  requestEnd(
    helper: string,
    pids: Int32Array,
    starts: BigUint64Array,
    doomed: number,
    takesNewborns: boolean,
    limitMs: number,
  ): [reached: Int32Array, NativeRequest];
  closeRequest(request: NativeRequest): void;
  listConsole(): Int32Array;
  /** What `spawn` starts does not ignore Ctrl-C, even if this process does. */
  withHearingChildren<T>(spawn: () => T): T;
}
