import type { Column, Columns } from './columns.js';

/** Names one process for good, where a bare PID names whoever holds it. Survives JSON. */
export interface ProcessRef {
  pid: number;
  /** Opaque printable ASCII. Equal tokens mean the same process. */
  startToken: string;
}

/** What every table knows of a process. Only a sampler's rows may have no more than this. */
export interface BaseRow extends ProcessRef {
  ppid: number;
  /** Null on Windows. */
  pgid: number | null;
  /** Null on Windows, and for a macOS zombie. */
  sid: number | null;
  /** Epoch milliseconds. For people, never for identity. */
  startTime: number;
  /** True only when every thread has exited. */
  zombie: boolean;
}

/** One observation of one process. */
export interface ProcessRow extends BaseRow {
  /** The system's short name. The process chooses it, so it is untrusted text. */
  name: string;
}

/** A row with the opt-in columns `C`. */
export type RowWith<C extends Column> = ProcessRow & Pick<Columns, C>;

/** The environment variables `Name`: only those that are set, or null if they are withheld. */
export interface Variables<Name extends string = string> {
  env: { [Key in Name]?: string } | null;
}

/** A row with the columns `C`, and with `env` if any variables `E` were named. */
export type AskedRow<C extends Column, E extends string> = [E] extends [never]
  ? RowWith<C>
  : RowWith<C> & Variables<E>;

/**
 * Whether `child.ppid` refers to this `parent`. On Windows, whose rows have no `pgid`, an orphan
 * keeps its dead parent's PID as `ppid`, and a younger process may hold that PID by now.
 */
export function isChildOf(child: BaseRow, parent: BaseRow): boolean {
  if (child.ppid !== parent.pid || child.pid === parent.pid) return false;
  return child.pgid !== null || !(parent.startTime > child.startTime);
}

export function addTo<Key, Value>(groups: Map<Key, Value[]>, key: Key, value: Value): void {
  const group = groups.get(key);
  if (group) group.push(value);
  else groups.set(key, [value]);
}
