import type { KillReport, ReportedProcess } from '../core/report.js';
import type { TreeResult } from './process-tree.js';

/** Why a tree is ending. */
export type Cause = Pick<TreeResult, 'reason' | 'limit'>;

/** What the kills of one tree add up to. Its end may take several: of idle leftovers, then the rest. */
export class KillLog {
  /** The first. */
  cause: Cause | undefined = undefined;
  /** Set while the last kill is one that failed. */
  failure: { error: unknown } | undefined = undefined;
  /** By start token, or by PID for one that was never seen. */
  readonly #processes = new Map<string | number, ReportedProcess>();
  #totals: Omit<KillReport, 'processes'> | undefined;

  /** Null if no kill found anyone alive. */
  get report(): KillReport | null {
    const processes = [...this.#processes.values()];
    return this.#totals && processes.length > 0 ? { ...this.#totals, processes } : null;
  }

  add({ escalated, durationMs, containment, processes }: KillReport): void {
    this.#totals = {
      escalated: escalated || this.#totals?.escalated === true,
      durationMs: durationMs + (this.#totals?.durationMs ?? 0),
      containment,
    };
    for (const entry of processes) {
      const key = Object.hasOwn(entry, 'startToken') ? `${entry.startToken}` : entry.pid;
      // One that was spared is in a later report if it had to be killed after all.
      const isNews = entry.outcome !== 'gone' && entry.outcome !== 'spared';
      if (isNews && this.#processes.get(key)?.outcome !== 'killed') this.#processes.set(key, entry);
    }
  }
}
