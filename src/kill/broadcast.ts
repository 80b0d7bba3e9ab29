import type { Outcome, ReportedProcess } from '../core/report.js';
import type { ProcessRow } from '../core/rows.js';
import type { Signal } from '../core/signals.js';
import type { Member } from './member.js';
import type { Membership } from './membership.js';
import { reportAbsentRoots } from './roots.js';
import { type Circumstances, judge, LEADER_GONE, signalReport } from './verdict.js';

const OUTCOMES = { gone: 'gone', denied: 'denied', failed: 'unverified' } as const;

/** One signal to each member and no waiting. It tries everyone before it complains of any. */
export class Broadcast {
  readonly #membership: Membership;
  readonly #reached: ProcessRow[] = [];
  /** Nothing is known of those that were reached, so a report holds only the rest. */
  readonly #missed: ReportedProcess[];
  #cause: unknown;

  constructor(membership: Membership) {
    this.#membership = membership;
    this.#missed = reportAbsentRoots(membership.findings);
    this.#cause = membership.findings.find((finding) => 'error' in finding)?.error;
  }

  /** Whether anyone was reached, or was there and could not be. */
  get hasMetAnyone(): boolean {
    const isLeft = ({ outcome }: ReportedProcess): boolean =>
      outcome === 'denied' || outcome === 'unverified';
    return this.#reached.length > 0 || this.#missed.some(isLeft);
  }

  send(members: readonly Member[], signal: Signal): void {
    for (const member of members) {
      const delivery = member.signal(signal);
      if (delivery === 'sent') this.#reached.push(member.row);
      else this.#miss(member.row, OUTCOMES[delivery]);
      this.#cause ??= member.failure;
    }
  }

  /** Returns those that were reached, or throws a report of those that could not be. */
  conclude(isConclusive = true): ProcessRow[] {
    const { doubtful, unseen, findings } = this.#membership;
    for (const row of doubtful.keys()) this.#miss(row, 'unverified');
    for (const pid of unseen.processes.keys()) this.#miss({ pid }, 'unverified');
    this.#judge({
      hint: doubtful.size > 0 ? LEADER_GONE : undefined,
      // To reach nobody is to say that they are all gone, and that takes proof.
      unproven:
        isConclusive || this.#reached.length > 0 ? undefined : { pid: findings[0]?.claim.pid },
    });
    return this.#reached;
  }

  /** After a signal to the group as a group, which needed no member to be readable. */
  concludeGroup(pgid: number, delivery: 'sent' | 'denied'): void {
    const isExplained = this.#missed.some(({ outcome }) => outcome === 'denied');
    if (delivery === 'denied' && !isExplained) {
      const hidden = [...this.#membership.unseen.processes.keys()].map((pid) => ({ pid }));
      const suspects = [...this.#reached, ...hidden];
      for (const row of suspects.length > 0 ? suspects : [{ pid: pgid }]) this.#miss(row, 'denied');
    }
    this.#judge({});
  }

  #miss(row: Partial<ProcessRow> & { pid: number }, outcome: Outcome): void {
    this.#missed.push({ ...row, outcome });
  }

  #judge(circumstances: Circumstances): void {
    judge(signalReport(this.#missed), { ...circumstances, cause: this.#cause });
  }
}
