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
  /** The processes whose open files we may not read. Any of them may be using the file. */
  withheld: number[];
  /**
   * True if the system hides some processes altogether, so that a user may be missing from both
   * lists.
   */
  hidden: boolean;
}

export type NativeFileQuery = [path: string, onlyAsCwd: boolean, among: Int32Array | undefined];

export function toNativeFileQuery({ path, onlyAsCwd, among }: FileQuery): NativeFileQuery {
  return [path, onlyAsCwd, among && new Int32Array(among)];
}
