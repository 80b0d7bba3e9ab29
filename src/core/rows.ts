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

/** `waiting` is an uninterruptible wait. */
export type ProcessState = 'running' | 'sleeping' | 'waiting' | 'stopped' | 'zombie';

/** The opt-in columns. Each is null where the system withholds it. */
export interface Columns {
  state: ProcessState | null;
  /** The effective user id. */
  uid: number | null;
  threads: number | null;
  /** User and system time of all threads. */
  cpuTimeMs: number | null;
  rssBytes: number | null;
  /** The foreground group of the controlling terminal. */
  tpgid: number | null;
  argv: string[] | null;
  exe: string | null;
  cwd: string | null;
}

/** The name of an opt-in column. */
export type Column = keyof Columns;

/** A row with the opt-in columns `C`. */
export type RowWith<C extends Column> = ProcessRow & Pick<Columns, C>;

export const COLUMNS: readonly Column[] = [
  'state',
  'uid',
  'threads',
  'cpuTimeMs',
  'rssBytes',
  'tpgid',
  'argv',
  'exe',
  'cwd',
];

/**
 * Whether `child.ppid` means `parent`. Windows, known by its lack of groups, keeps a dead parent's
 * id, which a younger process may hold by now.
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
