// The wording of every failed kill.
import { describe } from '../core/checks.js';
import { type KillErrorCode, messageOf, ProcessTreeKillError } from '../core/errors.js';
import type { KillReport, Outcome, ReportedProcess } from '../core/report.js';
import type { Claim } from '../core/target.js';

/** In order of precedence. */
const FAILURES: readonly [Outcome, KillErrorCode, string][] = [
  ['denied', 'EPERM', 'not permitted to signal'],
  ['unverified', 'EUNVERIFIED', 'cannot verify'],
  ['survived', 'ETIMEDOUT', 'timed out waiting for'],
];

const MOST_NAMED = 8;

export const LEADER_GONE =
  "They carry the id of a group whose leader is gone, and the id may be a stranger's by now. " +
  'Call track() while the leader lives, or pass trustGroup: true';

function nameAll(processes: readonly ReportedProcess[]): string {
  const names = processes
    .slice(0, MOST_NAMED)
    .map(({ pid, name }) => (name === undefined ? `${pid}` : `${pid} ${describe(name)}`));
  const rest = processes.length - names.length;
  const noun = processes.length === 1 ? 'process' : 'processes';
  return `${noun} ${names.join(', ')}${rest > 0 ? ` and ${rest} more` : ''}`;
}

export interface Circumstances {
  /** No fresh pass has shown that the tree is empty; the PID is the root's. */
  unproven?: { pid: number | undefined } | undefined;
  hint?: string | undefined;
  cause?: unknown;
}

/** Returns the report if it is a success, and throws it if not. */
export function judge(
  report: KillReport,
  { unproven, hint, cause }: Circumstances = {},
): KillReport {
  const faults = FAILURES.flatMap(([outcome, code, phrase]) => {
    const left = report.processes.filter((entry) => entry.outcome === outcome);
    return left[0]
      ? [{ code, pid: left[0].pid as number | undefined, text: `${phrase} ${nameAll(left)}` }]
      : [];
  });
  if (faults.length === 0 && unproven) {
    const text = 'every known member is dead, but no pass could prove that there is no other';
    faults.push({ code: 'EUNVERIFIED', pid: unproven.pid, text });
  }
  if (!faults[0]) return report;

  const { code, pid } = faults[0];
  const notes = [hint, cause === undefined ? undefined : messageOf(cause)].filter(Boolean);
  const message = [`${code}: ${faults.map(({ text }) => text).join('; ')}`, ...notes].join('. ');
  throw new ProcessTreeKillError(message, { code, pid, report, cause });
}

/** The report of a call that only sends signals. */
export function signalReport(processes: ReportedProcess[]): KillReport {
  return { escalated: false, durationMs: 0, containment: 'observed', processes };
}

export function unverifiedTarget({ claim, error }: { claim: Claim; error: Error }): Error {
  const { pid } = claim;
  const report = signalReport(pid === undefined ? [] : [{ pid, outcome: 'unverified' }]);
  const message = `EUNVERIFIED: nothing was signalled. ${error.message}`;
  return new ProcessTreeKillError(message, { code: 'EUNVERIFIED', pid, report, cause: error });
}
