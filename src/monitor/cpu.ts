import type { Columns } from '../core/columns.js';
import type { BaseRow } from '../core/rows.js';
import { dateNow } from '../system/originals.js';

type TimedRow = BaseRow & Partial<Pick<Columns, 'cpuTimeMs'>>;

// A running process is charged at each tick of the kernel's timer, which is 1 to 16 ms long. Over a
// few ticks, one busy thread would read as anything from none to two cores.
const SHORTEST_INTERVAL_MS = 100;

interface Measurement {
  cpuTimeMs: number | null;
  percent: number | null;
}

/** Turns CPU time into a percentage of one core, over the time between two calls. */
export class CpuMeter {
  #last = new Map<string, Measurement>();
  #lastAt: number | undefined;

  /** `now` is monotonic. Too soon after the last measurement, it repeats that one's figures. */
  measure<Row extends TimedRow>(
    rows: readonly Row[],
    now: number,
  ): (Row & { cpuPercent: number | null })[] {
    if (this.#lastAt === undefined || now - this.#lastAt >= SHORTEST_INTERVAL_MS) {
      this.#update(rows, now - (this.#lastAt ?? now));
      this.#lastAt = now;
    }
    return rows.map((row) => ({
      ...row,
      cpuPercent: this.#last.get(row.startToken)?.percent ?? null,
    }));
  }

  #update(rows: readonly TimedRow[], elapsedMs: number): void {
    const bornAfter = dateNow() - elapsedMs;
    const current = new Map<string, Measurement>();
    for (const { startToken, startTime, cpuTimeMs = null } of rows) {
      // All the time of a process born in this interval was used in it.
      const before = this.#last.get(startToken)?.cpuTimeMs ?? (startTime >= bornAfter ? 0 : null);
      const isKnown = cpuTimeMs !== null && before !== null && elapsedMs > 0;
      const percent = isKnown ? (100 * Math.max(cpuTimeMs - before, 0)) / elapsedMs : null;
      current.set(startToken, { cpuTimeMs, percent });
    }
    this.#last = current;
  }
}
