interface Sample {
  cpuTimeMs: number;
  /** What was reported for it. */
  percent: number;
  takenAt: number;
  expiresAt: number;
}

// Linux counts CPU time in ticks of this length. Over less, one tick would read as many cores.
const SHORTEST_INTERVAL_MS = 10;
const SWEEP_INTERVAL_MS = 1000;

/**
 * The last CPU time seen of each process, by token, so that a reused PID starts afresh. It holds no
 * timer and no descriptor: old samples go when new ones come. All times are monotonic.
 */
export class CpuHistory {
  readonly #samples = new Map<string, Sample>();
  #sweepAt = 0;

  /** Records a sample, and returns the percent of one core used since the last, or else `first`. */
  measure(token: string, cpuTimeMs: number, now: number, keepMs: number, first: number): number {
    this.#sweep(now);
    if (keepMs <= 0) return first;
    const last = this.#samples.get(token);
    let percent = first;
    if (last && now <= last.expiresAt) {
      const intervalMs = now - last.takenAt;
      if (intervalMs < SHORTEST_INTERVAL_MS) return last.percent;
      percent = (100 * Math.max(cpuTimeMs - last.cpuTimeMs, 0)) / intervalMs;
    }
    this.#samples.set(token, { cpuTimeMs, percent, takenAt: now, expiresAt: now + keepMs });
    return percent;
  }

  clear(): void {
    this.#samples.clear();
  }

  #sweep(now: number): void {
    if (now < this.#sweepAt) return;
    this.#sweepAt = now + SWEEP_INTERVAL_MS;
    for (const [token, { expiresAt }] of this.#samples) {
      if (now > expiresAt) this.#samples.delete(token);
    }
  }
}
