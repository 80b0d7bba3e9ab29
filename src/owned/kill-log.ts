import { type KillReport, keyOf, type ReportedProcess } from '../core/report.js';
import type { Container } from '../system/container.js';
import type { TreeResult } from './process-tree.js';

/** Why a tree is ending. */
export type Cause = Pick<TreeResult, 'reason' | 'limit'>;

/**
 * The sum of all the kills of one tree. Its end may take several: one for the idle leftovers, then
 * one for the rest.
 */
export class KillLog {
  /** The first cause of the tree's end. Later ones are dropped. */
  cause: Cause | undefined = undefined;
  /** Set while the last kill is one that failed. */
  failure: { error: unknown } | undefined = undefined;
  /** By start token, or by PID for one that was never seen. */
  readonly #processes = new Map<string | number, ReportedProcess>();
  #totals: Omit<KillReport, 'processes'> | undefined;

  /**
   * The combined report, with the processes that the container ended in our place. Null if nobody
   * had to be killed.
   */
  reportWith({ ended, containment }: Container): KillReport | null {
    const processes = [...this.#processes.values()].map((entry) =>
      entry.outcome === 'killed'
        ? entry
        : { ...entry, outcome: ended.get(entry.pid) ?? entry.outcome },
    );
    const known = new Set(processes.map(({ pid }) => pid));
    for (const [pid, outcome] of ended) if (!known.has(pid)) processes.push({ pid, outcome });
    const escalated = this.#totals?.escalated || [...ended.values()].includes('killed');
    const totals = { durationMs: 0, containment, ...this.#totals, escalated };
    return processes.length > 0 ? { ...totals, processes } : null;
  }

  add({ escalated, durationMs, containment, processes }: KillReport): void {
    this.#totals = {
      escalated: escalated || this.#totals?.escalated === true,
      durationMs: durationMs + (this.#totals?.durationMs ?? 0),
      containment,
    };
    for (const entry of processes) {
      const key = keyOf(entry);
      // Spared entries are left out. If such a process is killed after all, a later report has it.
      const isNews = entry.outcome !== 'gone' && entry.outcome !== 'spared';
      if (isNews && this.#processes.get(key)?.outcome !== 'killed') this.#processes.set(key, entry);
    }
  }
}
