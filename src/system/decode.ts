// biome-ignore-all lint/style/noNonNullAssertion: every index here is below the table's size
import type { BaseRow, Columns, ProcessRow } from '../core/rows.js';
import { tokenWriter } from '../core/token.js';
import type { NativeHost } from './addon.js';
import {
  EXITING_FLAG,
  orNull,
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
    const begin = rows.length;
    for (let i = begin; i < end; i++) rows.push(this.#row(packed, i));
    addColumns(packed, rows as (BaseRow & Columns)[], begin);
    return rows;
  }

  /** Like `build`, but a row that has not changed is the same object, frozen as it is shared. */
  rebuild(packed: PackedTable, previous: Decoded | undefined): BaseRow[] {
    if (packed.hasState || packed.numbers.length + packed.texts.length > 0)
      return this.build(packed);
    const old = this.#followClock(packed) ? undefined : previous;
    const rows: BaseRow[] = [];
    for (let i = 0, j = 0; i < packed.size; i++) {
      while (old && j < old.packed.size && old.packed.pid[j]! < packed.pid[i]!) j++;
      const unchanged = old && isSameRow(packed, i, old.packed, j);
      rows.push(unchanged ? old.rows[j]! : Object.freeze(this.#row(packed, i)));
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
    a.names?.[i] === b.names?.[j]
  );
}

function addColumns(packed: PackedTable, rows: (BaseRow & Columns)[], begin: number): void {
  if (packed.hasState) {
    for (let i = begin; i < rows.length; i++) {
      rows[i]!.state = STATES[packed.flags[i]! & STATE_MASK] ?? null;
    }
  }
  for (const { column, values } of packed.numbers) {
    for (let i = begin; i < rows.length; i++) rows[i]![column] = orNull(values[i]!);
  }
  for (const { column, offsets } of packed.texts) {
    for (let i = begin; i < rows.length; i++) {
      const text = packed.bytes.toString('utf8', offsets[i], offsets[i + 1]);
      if (text === '') rows[i]![column] = null;
      else if (column === 'argv') rows[i]!.argv = text.slice(0, -1).split('\0');
      else rows[i]![column] = text;
    }
  }
}

export function toReading<Row extends BaseRow>(packed: PackedTable, rows: BaseRow[]): Reading<Row> {
  const stopped = new Set<number>();
  const exiting = new Set<number>();
  for (let i = 0; i < packed.size; i++) {
    if ((packed.flags[i]! & STATE_MASK) === STOPPED) stopped.add(packed.pid[i]!);
    if (packed.flags[i]! & EXITING_FLAG) exiting.add(packed.pid[i]!);
  }
  const { unreadable, hidden, settled } = packed;
  return { rows: rows as Row[], unreadable, hidden, settled, stopped, exiting };
}
