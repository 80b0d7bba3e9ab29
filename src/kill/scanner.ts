import { addTo, type ProcessRow } from '../core/rows.js';
import type { PidClock, Reading, System } from '../system/system.js';

// For systems that do not tell where they stand in handing out PIDs: fewer than any has to give,
// and more forks than any of them manages.
const ASSUMED_PIDS = 60_000;
const ASSUMED_FORKS_PER_MS = 20;

/** Whether `pid` may have been handed out between two readings of the clock. */
export function mayHaveBeenIssued(pid: number, from: PidClock, to: PidClock): boolean {
  if (to.forks - from.forks >= Math.min(from.lap, to.lap)) return true;
  return from.lastPid <= to.lastPid
    ? pid > from.lastPid && pid <= to.lastPid
    : pid > from.lastPid || pid <= to.lastPid;
}

/** PIDs count up, so the youngest process shows about how far they have got. */
function estimateClock(rows: readonly ProcessRow[], now: number): PidClock {
  let youngest = rows[0];
  for (const row of rows) if (youngest && row.startTime >= youngest.startTime) youngest = row;
  const forks = now * ASSUMED_FORKS_PER_MS;
  return { lastPid: youngest?.pid ?? 0, forks, lap: ASSUMED_PIDS - rows.length };
}

/** One reading of the table, indexed for the questions that a kill asks. */
export class Pass {
  readonly reading: Reading;
  /** The PID clock before the read. */
  readonly began: PidClock;
  readonly #system: System;
  readonly #byPid = new Map<number, ProcessRow>();
  readonly #byParent = new Map<number, ProcessRow[]>();
  readonly #byCarriedId = new Map<number, ProcessRow[]>();
  #ended: PidClock | undefined;

  constructor(system: System, reading: Reading, began: PidClock) {
    this.#system = system;
    this.reading = reading;
    this.began = began;
    for (const row of reading.rows) {
      this.#byPid.set(row.pid, row);
      addTo(this.#byParent, row.ppid, row);
      if (row.pgid) addTo(this.#byCarriedId, row.pgid, row);
      if (row.sid && row.sid !== row.pgid) addTo(this.#byCarriedId, row.sid, row);
    }
  }

  /** The PID clock after the read. */
  get ended(): PidClock {
    this.#ended ??= this.#system.pidClock() ?? estimateClock(this.reading.rows, this.#system.now());
    return this.#ended;
  }

  /** Whether a process may exist and yet have no row. */
  get withholds(): boolean {
    return this.reading.hidden || this.reading.unreadable.length > 0;
  }

  get(pid: number): ProcessRow | undefined {
    return this.#byPid.get(pid);
  }

  /** The rows whose `ppid` is `pid`, stale links included. */
  naming(pid: number): readonly ProcessRow[] {
    return this.#byParent.get(pid) ?? [];
  }

  /** The rows whose group or session is `id`. */
  carriers(id: number): readonly ProcessRow[] {
    return this.#byCarriedId.get(id) ?? [];
  }
}

/** Makes a kill's passes. After the first, it skips the bystanders that it has been told of. */
export class Scanner {
  readonly #system: System;
  #clock: PidClock | null = null;
  readonly #bystanders = new Set<number>();

  constructor(system: System) {
    this.#system = system;
  }

  scan(): Pass {
    const system = this.#system;
    const startedAt = system.now();
    const [before, clock] = [this.#clock, system.pidClock()];
    for (const pid of this.#bystanders) {
      if (!before || !clock || mayHaveBeenIssued(pid, before, clock)) this.#bystanders.delete(pid);
    }
    const pids = [...this.#bystanders];
    const reading = system.read({ scope: 'all', pids, bornAfter: clock?.lastPid });
    this.#clock = clock;
    return new Pass(system, reading, clock ?? estimateClock(reading.rows, startedAt));
  }

  /** For a process in the last pass that can never become a member. */
  skip(pid: number): void {
    if (this.#clock) this.#bystanders.add(pid);
  }

  /** Whether any process may have been born since the last pass began. */
  mayHaveBirths(): boolean {
    return !this.#clock || this.#system.pidClock()?.forks !== this.#clock.forks;
  }
}
