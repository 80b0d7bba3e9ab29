// Reads the buffer that native/glue/pack.cc writes. For n rows it holds, in this order:
//   float64  n, the numbers of unreadable and of gone, hidden, settled, the origin of start times
//   float64  n each: start / 1e9, then the numeric columns that were asked for
//   int32    n each: start % 1e9, pid, ppid, pgid, sid, flags
//   int32    the PIDs that have gone since a sampler's last table
//   int32    5 for each unreadable entry: pid, ppid, pgid, sid, exited
//   int32    n lengths for each text column that was asked for
//   bytes    those columns' texts, then the names, each ended by a NUL
// Columns come in the order in which they were asked for. NaN, a negative id or an empty text was
// withheld.
import {
  type AnyColumn,
  COLUMN_KINDS,
  type ColumnKind,
  INNER_COLUMN_KINDS,
  type ProcessState,
} from '../core/columns.js';
import type { Unreadable } from './system.js';

/**
 * The columns that only a tree needs. They go into a reading's maps and not into its rows, and are
 * asked for together, in this order, after all others.
 */
export const TREE_COLUMNS = ['mark', 'version', 'heeded'] as const;

export type PackedColumn = AnyColumn | 'name' | 'env' | (typeof TREE_COLUMNS)[number];

/** What the buffer was asked to hold. */
export interface Layout {
  columns: readonly PackedColumn[];
  /** The variables in the column `env`. */
  env: readonly string[];
}

const KINDS = new Map<string, ColumnKind>(
  Object.entries({ ...COLUMN_KINDS, ...INNER_COLUMN_KINDS }),
);

function isNumber(column: PackedColumn): boolean {
  return KINDS.get(column) === 'number';
}

/** `state` travels in the flags, and `name` at the end. */
function isText(column: PackedColumn): boolean {
  return column === 'env' || ![undefined, 'number', 'state'].includes(KINDS.get(column));
}

export const STATES: readonly (ProcessState | null)[] = [
  null,
  'running',
  'sleeping',
  'waiting',
  'stopped',
  'zombie',
];
export const STOPPED = 4;
export const ZOMBIE = 5;
export const STATE_MASK = 0xff;
export const EXITING_FLAG = 1 << 8;
export const START_DIGITS = 9;

export function orNull(value: number): number | null {
  return value < 0 ? null : value;
}

export interface PackedText {
  column: PackedColumn;
  /** Row i has the bytes from `offsets[i]` to `offsets[i + 1]`. */
  offsets: Uint32Array;
}

/** Views of the columns in one buffer. */
export class PackedTable {
  readonly size: number;
  readonly hidden: boolean;
  readonly settled: boolean;
  readonly startOriginMs: number;
  readonly startHigh: Float64Array;
  readonly numbers: { column: PackedColumn; values: Float64Array }[];
  /** The values of `TREE_COLUMNS`, if those were asked for. */
  readonly forTree: Float64Array[];
  readonly startLow: Int32Array;
  readonly pid: Int32Array;
  readonly ppid: Int32Array;
  readonly pgid: Int32Array;
  readonly sid: Int32Array;
  readonly flags: Int32Array;
  readonly gone: Int32Array;
  readonly unreadable: Unreadable[] = [];
  readonly texts: PackedText[];
  readonly names: string[] | undefined;
  readonly variables: readonly string[];
  readonly hasState: boolean;
  readonly bytes: Buffer;
  #offset = 0;

  constructor(buffer: ArrayBuffer, { columns, env }: Layout) {
    this.variables = env;
    this.bytes = Buffer.from(buffer);
    const [size = 0, unreadable = 0, gone = 0, hidden, settled, origin = 0] = this.#doubles(6);
    this.size = size;
    this.hidden = hidden === 1;
    this.settled = settled === 1;
    this.startOriginMs = origin;
    this.hasState = columns.includes('state');

    this.startHigh = this.#doubles(size);
    this.numbers = columns.filter(isNumber).map((column) => ({
      column,
      values: this.#doubles(size),
    }));
    this.forTree = TREE_COLUMNS.filter((it) => columns.includes(it)).map(() => this.#doubles(size));
    this.startLow = this.#integers(size);
    this.pid = this.#integers(size);
    this.ppid = this.#integers(size);
    this.pgid = this.#integers(size);
    this.sid = this.#integers(size);
    this.flags = this.#integers(size);
    this.gone = this.#integers(gone);
    while (this.unreadable.length < unreadable) this.unreadable.push(this.#unreadable());

    this.texts = columns
      .filter(isText)
      .map((column) => ({ column, lengths: this.#integers(size) }))
      .map(({ column, lengths }) => ({ column, offsets: this.#offsets(lengths) }));
    // One decoding for all names. Invalid UTF-8 becomes U+FFFD, and never swallows a NUL.
    this.names = columns.includes('name')
      ? this.bytes.toString('utf8', this.#offset).split('\0')
      : undefined;
  }

  #doubles(count: number): Float64Array {
    const view = new Float64Array(this.bytes.buffer, this.#offset, count);
    this.#offset += view.byteLength;
    return view;
  }

  #integers(count: number): Int32Array {
    const view = new Int32Array(this.bytes.buffer, this.#offset, count);
    this.#offset += view.byteLength;
    return view;
  }

  #unreadable(): Unreadable {
    const [pid = 0, ppid = -1, pgid = -1, sid = -1, exited] = this.#integers(5);
    return { pid, ppid: orNull(ppid), pgid: orNull(pgid), sid: orNull(sid), exited: exited === 1 };
  }

  #offsets(lengths: Int32Array): Uint32Array {
    const offsets = new Uint32Array(lengths.length + 1);
    offsets[0] = this.#offset;
    lengths.forEach((length, index) => {
      this.#offset += length;
      offsets[index + 1] = this.#offset;
    });
    return offsets;
  }
}
