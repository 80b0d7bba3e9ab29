// biome-ignore-all lint/style/noNonNullAssertion: every index here is below the table's size
import { COLUMN_KINDS, type Column } from '../core/columns.js';
import type { BaseRow, ProcessRow, Variables } from '../core/rows.js';
import { tokenWriter } from '../core/token.js';
import type { NativeHost } from './addon.js';
import {
  EXITING_FLAG,
  KEPT_FLAG,
  orNull,
  type PackedColumn,
  type PackedTable,
  START_DIGITS,
  STATE_MASK,
  STATES,
  STOPPED,
  ZOMBIE,
} from './packed.js';
import type { Reading } from './system.js';

// Less than this is jitter in reading two clocks; more means that the wall clock was set.
const CLOCK_STEP_MS = 500;

const START_SPLIT = 10 ** START_DIGITS;

/** A packed table and the rows that were built from it. */
export interface Decoded {
  packed: PackedTable;
  rows: readonly BaseRow[];
}

/** Builds row objects from packed columns. */
export class Decoder {
  readonly #writeToken: ReturnType<typeof tokenWriter>;
  readonly #msPerTick: number;
  #originMs = Number.NEGATIVE_INFINITY;

  constructor(host: NativeHost) {
    this.#writeToken = tokenWriter(host);
    this.#msPerTick = 1 / host.ticksPerMs;
  }

  /** Appends rows until there are `end`, or all of them. */
  build(packed: PackedTable, rows: BaseRow[] = [], end = packed.size): BaseRow[] {
    this.#followClock(packed);
    const added: number[] = [];
    for (let i = rows.length; i < end; i++) {
      rows.push(this.#row(packed, i));
      added.push(i);
    }
    addColumns(packed, rows, added);
    return rows;
  }

  /** Like `build`, but a row that has not changed is the same object, frozen as it is shared. */
  rebuild(packed: PackedTable, previous: Decoded | undefined): BaseRow[] {
    const old = this.#followClock(packed) ? undefined : previous;
    const rows: OpenRow[] = new Array(packed.size);
    const added: number[] = [];
    for (let i = 0, j = 0; i < packed.size; i++) {
      while (old && j < old.packed.size && old.packed.pid[j]! < packed.pid[i]!) j++;
      const unchanged =
        old && (packed.flags[i]! & KEPT_FLAG || isSameRow(packed, i, old.packed, j));
      rows[i] = unchanged ? old.rows[j]! : this.#row(packed, i);
      if (!unchanged) added.push(i);
    }
    addColumns(packed, rows, added);
    for (const i of added) {
      const row = Object.freeze(rows[i]!);
      for (const { column } of packed.texts) Object.freeze(row[column]);
    }
    return rows;
  }

  /** Keeps `startTime` the same from table to table. True if it could not. */
  #followClock(packed: PackedTable): boolean {
    if (Math.abs(packed.startOriginMs - this.#originMs) < CLOCK_STEP_MS) return false;
    this.#originMs = packed.startOriginMs;
    return true;
  }

  #row(packed: PackedTable, i: number): BaseRow | ProcessRow {
    const pid = packed.pid[i]!;
    const ppid = packed.ppid[i]!;
    const pgid = orNull(packed.pgid[i]!);
    const sid = orNull(packed.sid[i]!);
    const high = packed.startHigh[i]!;
    const low = packed.startLow[i]!;
    const start = high === 0 ? low : `${high}${String(low).padStart(START_DIGITS, '0')}`;
    const startToken = this.#writeToken(pid, start);
    const startTime = Math.floor(this.#originMs + (high * START_SPLIT + low) * this.#msPerTick);
    const zombie = (packed.flags[i]! & STATE_MASK) === ZOMBIE;
    // Two literals, as a property added afterwards would cost each row a second allocation.
    return packed.names
      ? { pid, ppid, pgid, sid, startToken, startTime, zombie, name: packed.names[i]! }
      : { pid, ppid, pgid, sid, startToken, startTime, zombie };
  }
}

function isSameRow(a: PackedTable, i: number, b: PackedTable, j: number): boolean {
  return (
    a.pid[i] === b.pid[j] &&
    a.startLow[i] === b.startLow[j] &&
    a.startHigh[i] === b.startHigh[j] &&
    a.ppid[i] === b.ppid[j] &&
    a.pgid[i] === b.pgid[j] &&
    a.sid[i] === b.sid[j] &&
    ((a.flags[i]! & STATE_MASK) === ZOMBIE) === ((b.flags[j]! & STATE_MASK) === ZOMBIE) &&
    a.names?.[i] === b.names?.[j] &&
    hasSameColumns(a, i, b, j)
  );
}

/** Both tables have the same layout. */
function hasSameColumns(a: PackedTable, i: number, b: PackedTable, j: number): boolean {
  if (a.hasState && (a.flags[i]! & STATE_MASK) !== (b.flags[j]! & STATE_MASK)) return false;
  for (let k = 0; k < a.numbers.length; k++) {
    if (!Object.is(a.numbers[k]!.values[i], b.numbers[k]!.values[j])) return false;
  }
  for (let k = 0; k < a.texts.length; k++) {
    const [inA, inB] = [a.texts[k]!.offsets, b.texts[k]!.offsets];
    if (a.bytes.compare(b.bytes, inB[j], inB[j + 1], inA[i], inA[i + 1]) !== 0) return false;
  }
  return true;
}

type OpenRow = BaseRow & Partial<Record<PackedColumn, unknown>>;

/** Reads what `SelectVariables` in native/environment.h wrote. */
function toVariables(text: string, names: readonly string[]): Variables['env'] {
  const entries = text.split('\0');
  return Object.fromEntries(
    names.flatMap((name, index) => (entries[index] ? [[name, entries[index].slice(1)]] : [])),
  );
}

function textDecoder(packed: PackedTable, column: PackedColumn): (text: string) => unknown {
  if (column === 'env') return (text) => (text ? toVariables(text, packed.variables) : null);
  switch (COLUMN_KINDS[column as Column]) {
    case 'list':
      return (text) => (text ? text.slice(0, -1).split('\0') : null);
    case 'name':
      return (text) => text;
    default:
      return (text) => text || null;
  }
}

function addColumns(packed: PackedTable, rows: OpenRow[], indices: readonly number[]): void {
  if (packed.hasState) {
    for (const i of indices) {
      rows[i]!.state = STATES[packed.flags[i]! & STATE_MASK] ?? null;
    }
  }
  for (const { column, values } of packed.numbers) {
    for (const i of indices) {
      rows[i]![column] = Number.isNaN(values[i]) ? null : values[i];
    }
  }
  for (const { column, offsets } of packed.texts) {
    const decode = textDecoder(packed, column);
    for (const i of indices) {
      rows[i]![column] = decode(packed.bytes.toString('utf8', offsets[i], offsets[i + 1]));
    }
  }
}

function byPid(packed: PackedTable, values: Float64Array | undefined): Map<number, number> {
  const known = new Map<number, number>();
  for (let i = 0; values && i < values.length; i++) {
    if (!Number.isNaN(values[i])) known.set(packed.pid[i]!, values[i]!);
  }
  return known;
}

export function toReading<Row extends BaseRow>(packed: PackedTable, rows: BaseRow[]): Reading<Row> {
  const stopped = new Set<number>();
  const exiting = new Set<number>();
  for (let i = 0; i < packed.size; i++) {
    if ((packed.flags[i]! & STATE_MASK) === STOPPED) stopped.add(packed.pid[i]!);
    if (packed.flags[i]! & EXITING_FLAG) exiting.add(packed.pid[i]!);
  }
  const { unreadable, hidden, settled } = packed;
  const marks = byPid(packed, packed.forTree[0]);
  const versions = byPid(packed, packed.forTree[1]);
  const heeded = byPid(packed, packed.forTree[2]);
  return {
    rows: rows as Row[],
    unreadable,
    hidden,
    settled,
    stopped,
    exiting,
    marks,
    versions,
    heeded,
  };
}
