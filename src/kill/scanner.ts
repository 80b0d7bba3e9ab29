import { addTo, type ProcessRow } from '../core/rows.js';
import { isComplete, type PidClock, type Reading, type System } from '../system/system.js';
import { type ClockReading, estimateClock, mayHaveBeenIssued } from './pid-clock.js';

const MOST_TRIED = 32;
// A fork takes its number a moment before the child can be read.
const FORKS_IN_FLIGHT = 16;

/** One reading of the table, indexed for the questions that a kill asks. */
export class Pass {
  readonly reading: Reading;
  /** The PID clock before the read. */
  readonly began: ClockReading;
  readonly #system: System;
  readonly #byPid = new Map<number, ProcessRow>();
  readonly #byParent = new Map<number, ProcessRow[]>();
  readonly #byCarriedId = new Map<number, ProcessRow[]>();
  #ended: ClockReading | undefined;

  constructor(system: System, reading: Reading, began: ClockReading) {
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
  get ended(): ClockReading {
    const system = this.#system;
    this.#ended ??=
      system.pidClock() ?? estimateClock(system.platform, this.reading.rows, system.now());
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
  /** The session of each, by PID. */
  readonly #bystanders = new Map<number, number | null>();

  constructor(system: System) {
    this.#system = system;
  }

  scan(): Pass {
    const system = this.#system;
    const startedAt = system.now();
    const [before, clock] = [this.#clock, system.pidClock()];
    for (const pid of this.#bystanders.keys()) {
      if (!before || !clock || mayHaveBeenIssued(pid, before, clock)) this.#bystanders.delete(pid);
    }
    const pids = [...this.#bystanders.keys()];
    const reading = system.read({ scope: 'all', pids, bornAfter: clock?.lastPid });
    this.#clock = clock;
    return new Pass(
      system,
      reading,
      clock ?? estimateClock(system.platform, reading.rows, startedAt),
    );
  }

  /** For a process in the last pass that cannot become a member as things stand. */
  skip({ pid, sid }: ProcessRow): void {
    if (this.#clock) this.#bystanders.set(pid, sid);
  }

  /** Stops skipping those in `sessions`, or everyone. True if there were any. */
  recall(sessions?: ReadonlySet<number | null>): boolean {
    const before = this.#bystanders.size;
    for (const [pid, sid] of this.#bystanders) {
      if (!sessions || sessions.has(sid)) this.#bystanders.delete(pid);
    }
    return this.#bystanders.size < before;
  }

  /** Whether any process may have been born since the last pass began. */
  mayHaveBirths(): boolean {
    return !this.#clock || this.#system.pidClock()?.forks !== this.#clock.forks;
  }

  /**
   * Whether the numbers handed out since `pass`, the last, all went to threads or to processes that
   * it showed or that have gone. Trying those few costs a tenth of another pass.
   */
  seesNoNewborn(pass: Pass): boolean {
    const system = this.#system;
    const [before, clock] = [this.#clock, this.#clock && system.pidClock()];
    if (!before || !clock || !isComplete(pass.reading)) return false;
    const issued = clock.lastPid - before.lastPid;
    if (issued < 0 || issued > MOST_TRIED || clock.forks - before.forks >= clock.lap) return false;

    const newest = Array.from(
      { length: issued + FORKS_IN_FLIGHT },
      (_, age) => clock.lastPid - age,
    );
    const pids = newest.filter((pid) => pid > 0 && !pass.get(pid));
    const reading = system.read({ scope: 'pids', pids });
    // One that has gone may have forked first.
    return (
      reading.rows.length === 0 &&
      isComplete(reading) &&
      system.pidClock()?.lastPid === clock.lastPid
    );
  }
}
