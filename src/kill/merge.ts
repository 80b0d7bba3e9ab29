// One outcome for several kills that ran side by side.
import { ProcessTreeKillError } from '../core/errors.js';
import { type KillReport, keyOf } from '../core/report.js';

/** Returns one report of all, or throws the first failure with that report. */
export function merge(results: readonly PromiseSettledResult<KillReport>[]): KillReport {
  const errors = results.flatMap((it) => (it.status === 'rejected' ? [it.reason] : []));
  // By its shape, as a tree may come from another copy of the package.
  for (const error of errors) if (error?.name !== 'ProcessTreeKillError') throw error;
  const reports = results.map(
    (it): KillReport => (it.status === 'rejected' ? it.reason.report : it.value),
  );
  const entries = reports.flatMap(({ processes }) => processes);
  const report: KillReport = {
    escalated: reports.some(({ escalated }) => escalated),
    durationMs: Math.max(...reports.map(({ durationMs }) => durationMs)),
    containment: reports.every((it) => it.containment === 'kernel') ? 'kernel' : 'observed',
    processes: [...new Map(entries.map((it) => [keyOf(it), it])).values()],
  };
  const [first]: ProcessTreeKillError[] = errors;
  if (!first) return report;
  const { message, code, pid, cause } = first;
  throw new ProcessTreeKillError(message, { code, pid, report, cause });
}
