import type { Delivery, Host, PidClock } from './system.js';

export type NativeSampler = { readonly __brand: 'NativeSampler' };

export type NativeJob = { readonly __brand: 'NativeJob' };

export type NativeQuery = [scope: number, pids: Int32Array, columns: number, bornAfter: number];

export interface NativeHost extends Host {
  /** The unit of raw start times. */
  ticksPerMs: number;
}

/** What native/glue exports. A failure is an Error with `errno` and `syscall`. */
export interface Addon {
  host(): NativeHost;
  pidClock(): PidClock | null;
  read(...query: NativeQuery): ArrayBuffer;
  readAsync(...query: NativeQuery): Promise<ArrayBuffer>;

  createSampler(...args: [...query: NativeQuery, maxHandles: number]): NativeSampler;
  sample(sampler: NativeSampler): ArrayBuffer;
  closeSampler(sampler: NativeSampler): void;

  /** Returns the id by which the calls below know the process. */
  open(pid: number, start: bigint): number | null;
  isHeld(id: number): boolean;
  signal(id: number, signal: number): Delivery;
  signalGroupOf(id: number, signal: number): Delivery | null;
  hasExited(id: number): boolean;
  setFrozen(id: number, bits: number): void;
  watch(id: number): boolean;
  close(id: number): void;
  signalGroup(pgid: number, signal: number): Delivery;

  /** Sets, once, the function to call when `takeExits` has something to give. */
  listen(onExits: () => void): void;
  takeExits(timeoutMs: number): Uint32Array;

  // POSIX only.
  socketPair(): [number, number];
  sendAll(fd: number, text: string): void;
  /** Null at the end of the stream; undefined if there is nothing yet and it is not to wait. */
  receive(fd: number, wait: boolean): Buffer | null | undefined;

  // Windows only.
  createJob(): NativeJob;
  /** False if the process has exited. */
  addToJob(job: NativeJob, pid: number, start: bigint): boolean;
  isInJob(job: NativeJob, pid: number, start: bigint): boolean;
  listJob(job: NativeJob): Int32Array;
  terminateJob(job: NativeJob): void;
  /** Closes it without killing. */
  releaseJob(job: NativeJob): void;
}
