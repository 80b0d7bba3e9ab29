import type { ReportedProcess } from '../core/report.js';
import type { Claim } from '../core/target.js';
import { type Finding, lookUp } from '../identity/look-up.js';
import type { System } from '../system/system.js';
import { unverifiedTarget } from './verdict.js';

/** Looks up the targets of a kill. A token that cannot be checked here stops it before it starts. */
export function findRoots(system: System, claims: readonly Claim[]): Finding[] {
  const findings = lookUp(system, claims);
  for (const finding of findings) if ('badToken' in finding) throw unverifiedTarget(finding);
  return findings;
}

/** The report's entries for the targets that could not be pinned. */
export function reportAbsentRoots(findings: readonly Finding[]): ReportedProcess[] {
  const entries = new Map<string | number, ReportedProcess>();
  for (const { claim, status } of findings) {
    if (claim.pid === undefined || status === 'alive' || status === 'zombie') continue;
    const outcome = status === 'gone' || status === 'reused' ? status : 'unverified';
    const token = claim.token === undefined ? {} : { startToken: claim.token };
    entries.set(claim.token ?? claim.pid, { pid: claim.pid, ...token, outcome });
  }
  return [...entries.values()];
}
