import type { ProcessRow } from '../core/rows.js';
import { isComplete, type PidClock, type Reading, type System } from '../system/system.js';
import { type Look, RowIndex } from './look.js';
import { isEstimate } from './pid-clock.js';

// A fork takes its PID a moment before the child can be read. So if one of this many newest PIDs
// had no process at one reading, it is tried again at the next.
const FORKS_IN_FLIGHT = 16;

/** The processes born between two readings of the PID clock, and still there. */
export class Births extends RowIndex {
  readonly rows: readonly ProcessRow[];
  readonly marks: ReadonlyMap<number, number>;
  /** The earlier of the two readings. */
  readonly since: PidClock;
  /** The later of the two readings. */
  readonly clock: PidClock;

  constructor({ rows, marks }: Pick<Reading, 'rows' | 'marks'>, since: PidClock, clock: PidClock) {
    super(rows);
    this.rows = rows;
    this.marks = marks;
    this.since = since;
    this.clock = clock;
  }
}

function newestPids({ lastPid }: PidClock, count: number): number[] {
  return Array.from({ length: Math.min(count, lastPid) }, (_, age) => lastPid - age);
}

/** Finds newborns by trying each PID that has been handed out, which costs far less than a look. */
export class BirthWatch {
  readonly #system: System;
  #clock: PidClock | null;
  #inFlight: number[];

  constructor(system: System, since: Look) {
    this.#system = system;
    this.#clock = isEstimate(since.clockBefore) ? null : since.clockBefore;
    // The look has no row for these PIDs. Each is a stranger's, is dead, or is of a fork that is
    // still under way.
    this.#inFlight = newestPids(since.clockBefore, FORKS_IN_FLIGHT).filter(
      (pid) => !since.row(pid),
    );
  }

  /**
   * The processes born since the last call. Null if that cannot be told, or would take trying more
   * than `mostPids`.
   */
  take(mostPids: number): Births | null {
    const [before, inFlight] = [this.#clock, this.#inFlight];
    const clock = this.#system.pidClock();
    this.#clock = clock;
    if (!clock) return null;
    if (before?.forks === clock.forks && before.lastPid === clock.lastPid) {
      return new Births({ rows: [], marks: new Map() }, before, clock);
    }

    this.#inFlight = newestPids(clock, FORKS_IN_FLIGHT);
    if (!before || clock.forks - before.forks >= clock.lap) return null;
    const issued = clock.lastPid - before.lastPid;
    if (issued < 0 || issued > mostPids) return null;
    const pids = [...inFlight, ...newestPids(clock, issued)];
    const reading = this.#system.read({ scope: 'pids', pids, forTree: true });
    if (!isComplete(reading)) return null;

    const births = new Births(reading, before, clock);
    this.#inFlight = this.#inFlight.filter((pid) => pids.includes(pid) && !births.row(pid));
    return births;
  }
}
