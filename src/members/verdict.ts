// Turns an account of a kill or a signal into its report, or into the error that it has earned.
import { describe } from '../core/checks.js';
import { type KillErrorCode, messageOf, ProcessTreeKillError } from '../core/errors.js';
import type { KillReport, Outcome, ReportedProcess } from '../core/report.js';
import type { Finding } from '../identity/look-up.js';
import type { Suspect } from './unaccounted.js';

/** In order of precedence. */
const FAILURES: readonly [Outcome, KillErrorCode, string][] = [
  ['denied', 'EPERM', 'not permitted to signal'],
  ['unverified', 'EUNVERIFIED', 'cannot verify'],
  ['survived', 'ETIMEDOUT', 'timed out waiting for'],
];

const MOST_NAMED = 8;

const LEADER_GONE =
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

/** The report's entries for the targets that could not be pinned. */
function absentTargets(findings: readonly Finding[]): ReportedProcess[] {
  const entries = new Map<string | number, ReportedProcess>();
  for (const { claim, status } of findings) {
    if (claim.pid === undefined || status === 'alive' || status === 'zombie') continue;
    const outcome = status === 'gone' || status === 'reused' ? status : 'unverified';
    const token = claim.token === undefined ? {} : { startToken: claim.token };
    entries.set(claim.token ?? claim.pid, { pid: claim.pid, ...token, outcome });
  }
  return [...entries.values()];
}

export interface Account {
  /** What became of each target when it was looked up. */
  findings: readonly Finding[];
  members: ReportedProcess[];
  suspects: readonly Suspect[];
  /** False if the call would claim that the tree is empty, and no look has shown it. */
  isProven: boolean;
  /** The last failure to read or to signal, if there was one. */
  cause: unknown;
}

const ONLY_SIGNALLED = { escalated: false, durationMs: 0, containment: 'observed' } as const;

/** `error` is null for a success. */
export function judge(
  { findings, members, suspects, isProven, cause: lastFailure }: Account,
  summary: Omit<KillReport, 'processes'> = ONLY_SIGNALLED,
): { report: KillReport; error: ProcessTreeKillError | null } {
  const unverified = suspects.map(({ process }) => ({
    ...process,
    outcome: 'unverified' as const,
  }));
  const report = { ...summary, processes: [...absentTargets(findings), ...members, ...unverified] };
  const faults = FAILURES.flatMap(([outcome, code, phrase]) => {
    const left = report.processes.filter((entry) => entry.outcome === outcome);
    return left[0]
      ? [{ code, pid: left[0].pid as number | undefined, text: `${phrase} ${nameAll(left)}` }]
      : [];
  });
  if (faults.length === 0 && !isProven) {
    const text = 'every known member is dead, but no pass could prove that there is no other';
    faults.push({ code: 'EUNVERIFIED', pid: findings[0]?.claim.pid, text });
  }
  if (!faults[0]) return { report, error: null };

  const { code, pid } = faults[0];
  const cause = findings.find(({ error }) => error)?.error ?? lastFailure;
  const hint = suspects.some(({ why }) => why === 'doubtful') ? LEADER_GONE : undefined;
  const notes = [hint, cause === undefined ? undefined : messageOf(cause)].filter(Boolean);
  const message = [`${code}: ${faults.map(({ text }) => text).join('; ')}`, ...notes].join('. ');
  return { report, error: new ProcessTreeKillError(message, { code, pid, report, cause }) };
}

/** The error for a target that cannot be checked, which stops a call before its first signal. */
export function unverifiedTarget({ claim: { pid }, error }: Finding): Error {
  const processes: ReportedProcess[] = pid === undefined ? [] : [{ pid, outcome: 'unverified' }];
  const report = { ...ONLY_SIGNALLED, processes };
  const message = `EUNVERIFIED: nothing was signalled. ${messageOf(error)}`;
  return new ProcessTreeKillError(message, { code: 'EUNVERIFIED', pid, report, cause: error });
}
