interface Sample {
  cpuTimeMs: number;
  /** The percentage that was reported for this sample. */
  percent: number;
  /**
   * False for the first sample of a process, whose `percent` is a placeholder and not a
   * measurement.
   */
  isMeasured: boolean;
  takenAt: number;
  expiresAt: number;
}

// A running process is charged at each tick of the kernel's timer, which is 1 to 16 ms long. Over a
// few ticks, one busy thread would read as anything from none to two cores.
const SHORTEST_INTERVAL_MS = 100;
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
    const last = this.#current(token, now);
    let percent = first;
    if (last) {
      const intervalMs = now - last.takenAt;
      if (intervalMs < SHORTEST_INTERVAL_MS) return last.percent;
      percent = (100 * Math.max(cpuTimeMs - last.cpuTimeMs, 0)) / intervalMs;
    }
    const isMeasured = last !== undefined;
    this.#samples.set(token, {
      cpuTimeMs,
      percent,
      isMeasured,
      takenAt: now,
      expiresAt: now + keepMs,
    });
    return percent;
  }

  /**
   * How long to wait before `measure`, which would otherwise repeat the first sample's placeholder
   * for a busy process. Zero if the process is idle, or if there is a measured figure to repeat.
   */
  timeToWait(token: string, cpuTimeMs: number, isRunning: boolean, now: number): number {
    const last = this.#current(token, now);
    if (!last || last.isMeasured || (!isRunning && cpuTimeMs === last.cpuTimeMs)) return 0;
    const readyAt = last.takenAt + SHORTEST_INTERVAL_MS;
    return readyAt < last.expiresAt ? Math.max(readyAt - now, 0) : 0;
  }

  clear(): void {
    this.#samples.clear();
  }

  #current(token: string, now: number): Sample | undefined {
    const last = this.#samples.get(token);
    return last && now <= last.expiresAt ? last : undefined;
  }

  #sweep(now: number): void {
    if (now < this.#sweepAt) return;
    this.#sweepAt = now + SWEEP_INTERVAL_MS;
    for (const [token, { expiresAt }] of this.#samples) {
      if (now > expiresAt) this.#samples.delete(token);
    }
  }
}
