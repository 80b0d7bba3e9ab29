// biome-ignore-all lint/style/noNonNullAssertion: every index here is below the table's size
import { COLUMN_KINDS, type Column } from '../core/columns.js';
import type { BaseRow, ProcessRow, Variables } from '../core/rows.js';
import { startOf, tokenWriter } from '../core/token.js';
import type { NativeHost } from './addon.js';
import { setImmediate } from './originals.js';
import {
  EXITING_FLAG,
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

const ROWS_PER_TURN = 1000;

/** Builds row objects from packed columns. */
export class Decoder {
  readonly #writeToken: ReturnType<typeof tokenWriter>;
  readonly #msPerTick: number;
  #originMs = Number.NEGATIVE_INFINITY;

  constructor(host: NativeHost) {
    this.#writeToken = tokenWriter(host);
    this.#msPerTick = 1 / host.ticksPerMs;
  }

  /** The epoch time of a raw start of 0. It moves only when the wall clock is set. */
  get originMs(): number {
    return this.#originMs;
  }

  /** Appends rows until there are `end`, or all of them. */
  build(packed: PackedTable, rows: BaseRow[] = [], end = packed.size): BaseRow[] {
    if (Math.abs(packed.startOriginMs - this.#originMs) >= CLOCK_STEP_MS) {
      this.#originMs = packed.startOriginMs;
    }
    const begin = rows.length;
    for (let i = begin; i < end; i++) rows.push(this.#row(packed, i));
    addColumns(packed, rows, begin);
    return rows;
  }

  /** Like `build`, but gives the event loop turns meanwhile. */
  async buildInTurns(packed: PackedTable): Promise<BaseRow[]> {
    const rows: BaseRow[] = [];
    while (packed.size - rows.length > ROWS_PER_TURN) {
      await new Promise((resolve) => setImmediate(resolve));
      this.build(packed, rows, rows.length + ROWS_PER_TURN);
    }
    return this.build(packed, rows);
  }

  /** A copy of a row that was built before `originMs` moved, as it would be built now. */
  redate(row: BaseRow): BaseRow {
    return { ...row, startTime: this.#startTime(Number(startOf(row.startToken))) };
  }

  #startTime(start: number): number {
    return Math.floor(this.#originMs + start * this.#msPerTick);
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
    const startTime = this.#startTime(high * START_SPLIT + low);
    const zombie = (packed.flags[i]! & STATE_MASK) === ZOMBIE;
    // Two literals, as a property added afterwards would cost each row a second allocation.
    return packed.names
      ? { pid, ppid, pgid, sid, startToken, startTime, zombie, name: packed.names[i]! }
      : { pid, ppid, pgid, sid, startToken, startTime, zombie };
  }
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

function addColumns(packed: PackedTable, rows: OpenRow[], begin: number): void {
  if (packed.hasState) {
    for (let i = begin; i < rows.length; i++) {
      rows[i]!.state = STATES[packed.flags[i]! & STATE_MASK] ?? null;
    }
  }
  for (const { column, values } of packed.numbers) {
    for (let i = begin; i < rows.length; i++) {
      rows[i]![column] = Number.isNaN(values[i]) ? null : values[i];
    }
  }
  for (const { column, offsets } of packed.texts) {
    const decode = textDecoder(packed, column);
    for (let i = begin; i < rows.length; i++) {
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
