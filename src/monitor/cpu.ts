import type { Columns, ProcessRow } from '../core/rows.js';

type TimedRow = ProcessRow & Partial<Pick<Columns, 'cpuTimeMs'>>;

/** Turns CPU time into a percentage of one core, over the time between two calls. */
export class CpuMeter {
  #previous = new Map<string, number | null>();
  #previousAt: number | undefined;

  /** `now` is monotonic. The rows must be the caller's own, as each is given a `cpuPercent`. */
  measure(rows: readonly TimedRow[], now: number): void {
    const elapsedMs = now - (this.#previousAt ?? now);
    const bornAfter = Date.now() - elapsedMs;
    const current = new Map<string, number | null>();
    for (const row of rows) {
      const used = row.cpuTimeMs ?? null;
      // All the time of a process born in this interval was used in it.
      const before = this.#previous.get(row.startToken) ?? (row.startTime >= bornAfter ? 0 : null);
      const isKnown = used !== null && before !== null && elapsedMs > 0;
      const cpuPercent = isKnown ? (100 * Math.max(used - before, 0)) / elapsedMs : null;
      Object.assign(row, { cpuPercent });
      current.set(row.startToken, used);
    }
    this.#previous = current;
    this.#previousAt = now;
  }
}
