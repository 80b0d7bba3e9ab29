// The opt-in columns. A new one takes a line here, a line in native/columns.h, and its reader in
// each back end. The two languages match columns by name, so the order means nothing.

/** `waiting` is an uninterruptible wait. */
export type ProcessState = 'running' | 'sleeping' | 'waiting' | 'stopped' | 'zombie';

/** What a column of each kind holds. */
interface Values {
  number: number | null;
  text: string | null;
  /** Text that falls back on the row's `name`, so is never withheld. */
  name: string;
  list: string[] | null;
  state: ProcessState | null;
}

export type ColumnKind = keyof Values;

export const COLUMN_KINDS = {
  state: 'state',
  /** The effective user id. */
  uid: 'number',
  /** The effective user's name, or the id in digits if it has none. */
  user: 'text',
  /** The effective group id. */
  gid: 'number',
  threads: 'number',
  /** User and system time of all threads. */
  cpuTimeMs: 'number',
  /** The kernel's share of `cpuTimeMs`. */
  systemTimeMs: 'number',
  /** The CPU time of the descendants that it has reaped. */
  childCpuTimeMs: 'number',
  /** Resident memory. It counts shared pages in full, so sum `footprintBytes` instead. */
  rssBytes: 'number',
  /** Memory that may be summed: PSS, macOS's physical footprint, Windows' private working set. */
  footprintBytes: 'number',
  virtualBytes: 'number',
  /** Bytes read from storage, or on Windows from anything. */
  readBytes: 'number',
  /** Bytes written to storage, or on Windows to anything. */
  writtenBytes: 'number',
  /** Open file descriptors, or on Windows handles. */
  descriptors: 'number',
  nice: 'number',
  /** The foreground group of the controlling terminal. */
  tpgid: 'number',
  /** The controlling terminal, such as `pts/3`. */
  tty: 'text',
  argv: 'list',
  exe: 'text',
  /** The executable's file name, in full, else `name`. */
  program: 'name',
  cwd: 'text',
} as const satisfies Record<string, ColumnKind>;

type ValuesOf<Kinds extends Record<string, ColumnKind>> = {
  -readonly [Name in keyof Kinds]: Values[Kinds[Name]];
};

/** The opt-in columns. Each is null where the system withholds it. */
export interface Columns extends ValuesOf<typeof COLUMN_KINDS> {}

/** The name of an opt-in column. */
export type Column = keyof Columns;

/** Columns that only proctable itself reads. native/columns.h says what they hold. */
export const INNER_COLUMN_KINDS = {
  chargeBytes: 'number',
  ceilingBytes: 'number',
  forked: 'number',
} as const;

/** The opt-in columns, and those that only we read. */
export interface AllColumns extends Columns, ValuesOf<typeof INNER_COLUMN_KINDS> {}

export type AnyColumn = keyof AllColumns;

export const COLUMNS = Object.keys(COLUMN_KINDS) as readonly Column[];
