// What the system tells of who uses a file.
import type { Holder } from './listeners.js';

export interface FileQuery {
  /** Absolute. */
  path: string;
  /** Whether only a process's working folder counts. */
  onlyAsCwd: boolean;
  /** The processes to search. Undefined for all. */
  among: readonly number[] | undefined;
}

export interface FileReading {
  users: Holder[];
  /** The processes that would not show their files, and so may use any. */
  withheld: number[];
  /** Users may have been left out without a trace. */
  hidden: boolean;
}

export type NativeFileQuery = [path: string, onlyAsCwd: boolean, among: Int32Array | undefined];

export function toNativeFileQuery({ path, onlyAsCwd, among }: FileQuery): NativeFileQuery {
  return [path, onlyAsCwd, among && new Int32Array(among)];
}
