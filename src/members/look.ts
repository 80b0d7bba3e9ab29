import { addTo, type ProcessRow } from '../core/rows.js';
import { rememberClock } from '../identity/birth-clock.js';
import type {
  KinReading,
  OrphanSearch,
  PidClock,
  Reading,
  System,
  TraceSearch,
} from '../system/system.js';
import { type ClockReading, estimateClock } from './pid-clock.js';

/** The rows of a reading, indexed for the questions that a tree asks. */
export class RowIndex {
  readonly #byPid = new Map<number, ProcessRow>();
  readonly #byParent = new Map<number, ProcessRow[]>();
  readonly #byCarriedId = new Map<number, ProcessRow[]>();

  constructor(rows: readonly ProcessRow[]) {
    for (const row of rows) {
      this.#byPid.set(row.pid, row);
      addTo(this.#byParent, row.ppid, row);
      if (row.pgid) addTo(this.#byCarriedId, row.pgid, row);
      if (row.sid && row.sid !== row.pgid) addTo(this.#byCarriedId, row.sid, row);
    }
  }

  row(pid: number): ProcessRow | undefined {
    return this.#byPid.get(pid);
  }

  /** The rows whose `ppid` is `pid`, stale links included. */
  rowsWithParent(pid: number): readonly ProcessRow[] {
    return this.#byParent.get(pid) ?? [];
  }

  /** Nearest first, as far up as there are rows. */
  ancestorsOf(row: ProcessRow): ProcessRow[] {
    const line = new Set([row]);
    for (const { ppid } of line) line.add(this.row(ppid) ?? row);
    return [...line].slice(1);
  }

  /** The rows whose group or session is `id`. */
  rowsCarrying(id: number): readonly ProcessRow[] {
    return this.#byCarriedId.get(id) ?? [];
  }

  rowsInGroup(id: number): ProcessRow[] {
    return this.rowsCarrying(id).filter((row) => row.pgid === id);
  }
}

/** Where the clocks stood just before a read. */
interface Start {
  monotonic: number;
  wall: number;
  pidClock: PidClock | null;
}

/** One reading of a tree's kin, or of the whole table, and when it was made. */
export class Look extends RowIndex {
  readonly reading: Reading;
  /** On the clock of `System.now`. */
  readonly beganAt: number;
  /** When it began, on the clock of `startTime`. */
  readonly wallTime: number;
  readonly clockBefore: ClockReading;
  readonly #system: System;
  readonly #kin: KinReading | undefined;
  #clockAfter: ClockReading | undefined;

  constructor(system: System, start: Start, reading: Reading, kin?: KinReading) {
    super(reading.rows);
    this.#system = system;
    this.#kin = kin;
    this.reading = reading;
    this.beganAt = start.monotonic;
    this.wallTime = start.wall;
    this.clockBefore = start.pidClock ?? estimateClock(system.rules, reading.rows, this.beganAt);
  }

  /**
   * The PID clock after the read, taken at its first use. Taking it late is safe: more PIDs then
   * count as possibly reused, never fewer.
   */
  get clockAfter(): ClockReading {
    const system = this.#system;
    // Only the whole table shows the youngest process, from which the clock is estimated.
    this.#clockAfter ??=
      system.pidClock() ??
      (this.#kin
        ? { ...this.clockBefore, forks: Number.POSITIVE_INFINITY }
        : estimateClock(system.rules, this.reading.rows, system.now()));
    return this.#clockAfter;
  }

  /** Whether the system may have kept a process from us, as under `hidepid`. */
  get withholds(): boolean {
    return this.reading.hidden || this.reading.unreadable.length > 0;
  }

  /** Whether orphans that carry `id` were not sought everywhere. */
  isPartlySearched(id: number): boolean {
    return this.#kin?.partlySearched.has(id) ?? false;
  }
}

const lastWholeLooks = new WeakMap<System, WeakRef<Look>>();

/** Reads the kin of `ids` where the system can, and otherwise the whole table. */
export function takeLook(
  system: System,
  ids: readonly number[],
  search: OrphanSearch,
  traces: (clock: PidClock) => TraceSearch,
): Look {
  const start = { monotonic: system.now(), wall: system.wallTime(), pidClock: system.pidClock() };
  if (start.pidClock) rememberClock(system, start.pidClock);
  const wanted = start.pidClock && traces(start.pidClock);
  const kin = wanted && system.readKin(ids, search, wanted);
  if (kin) {
    const look = new Look(system, start, kin, kin);
    if (wanted.newbornsAfter === 0 || look.clockAfter.forks < wanted.lapsAt) return look;
    // The PIDs may have come round during the read, and then it has tried the wrong ones.
    return new Look(system, start, { ...kin, settled: false }, kin);
  }
  const look = new Look(system, start, system.read({ scope: 'all', forTree: true }));
  lastWholeLooks.set(system, new WeakRef(look));
  return look;
}

/** A look at the whole table that some tree has taken, if it began after `time`. */
export function sharedLook(system: System, time: number): Look | undefined {
  const look = lastWholeLooks.get(system)?.deref();
  return look && look.beganAt > time ? look : undefined;
}
