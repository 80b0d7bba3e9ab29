import type { Outcome, ReportedProcess } from '../core/report.js';
import type { ProcessRow } from '../core/rows.js';
import type { Signal } from '../core/signals.js';
import type { Claim } from '../core/target.js';
import { type Member, parentsFirst } from '../members/member.js';
import { EVERYONE, Membership, type Occupancy, UNSHARED } from '../members/membership.js';
import type { Reach } from '../members/reach.js';
import type { Suspect } from '../members/unaccounted.js';
import { judge } from '../members/verdict.js';
import type { System } from '../system/system.js';

const OUTCOMES = { gone: 'gone', denied: 'denied', failed: 'unverified' } as const;
const MOST_ROUNDS = 8;

/** Pins the members for the length of one call that signals them. */
export function withMembers<T>(
  system: System,
  claims: readonly Claim[],
  { reach, trustGroup }: { reach: Reach; trustGroup: boolean },
  use: (membership: Membership) => T,
): T {
  const membership = new Membership(system, claims, {
    reach,
    trustGroup,
    purpose: 'signal',
    includeRoot: true,
    container: undefined,
  });
  try {
    return use(membership);
  } finally {
    membership.close();
  }
}

/** Whether anyone is left, by the last look if that tells, and otherwise by fresh ones. */
export function findOccupancy(membership: Membership, trustGroup: boolean): Occupancy {
  const answer = membership.occupancy();
  if (answer !== 'unknown') return answer;
  return membership.settle(EVERYONE, { trustGroup, isThorough: true, shareSince: UNSHARED });
}

/** One signal to each member and no waiting. It tries everyone before it complains of any. */
export class Broadcast {
  readonly #membership: Membership;
  readonly #reached: ProcessRow[] = [];
  /**
   * The members that the signal did not reach. A report lists only these, since we do not wait to
   * see what becomes of the others.
   */
  readonly #missed: ReportedProcess[] = [];
  #cause: unknown;

  constructor(membership: Membership) {
    this.#membership = membership;
  }

  /** Parents first, since a shell that outlives its child starts its next command. */
  send(members: readonly Member[], signal: Signal): void {
    for (const member of parentsFirst(members)) {
      const delivery = member.signal(signal);
      if (delivery === 'sent') this.#reached.push({ ...member.row });
      else this.#miss(member.row, OUTCOMES[delivery]);
      this.#cause ??= member.failure;
    }
  }

  /**
   * Signals the live members, and returns those that were reached. If all died before their signal
   * it looks again, as they may have forked first.
   */
  sendToAll(signal: Signal, trustGroup: boolean): ProcessRow[] {
    const membership = this.#membership;
    for (let rounds = 1; ; rounds++) {
      const isEmpty = findOccupancy(membership, trustGroup) === 'empty';
      this.send(membership.live(), signal);
      const hasMetAnyone = this.#missed.some(({ outcome }) => outcome !== 'gone');
      const suspects = membership.unaccounted();
      // An empty result tells the caller that the whole tree is gone, so it needs a proof.
      const isProven = isEmpty || this.#reached.length > 0;
      if (isProven || hasMetAnyone || suspects.length > 0 || rounds === MOST_ROUNDS) {
        return this.conclude(suspects, isProven);
      }
    }
  }

  /**
   * Call it when a signal to a whole group was denied, so that the report names someone. Unless a
   * member has been denied already, it blames all the known ones, or failing that the group's id.
   */
  blameForDenial(pgid: number): void {
    if (this.#missed.some(({ outcome }) => outcome === 'denied')) return;
    const hidden = this.#membership.unaccounted().map(({ process }) => process);
    const suspects = [...this.#reached, ...hidden];
    for (const row of suspects.length > 0 ? suspects : [{ pid: pgid }]) this.#miss(row, 'denied');
  }

  /** Returns those that were reached, or throws a report of those that could not be. */
  conclude(suspects: readonly Suspect[], isProven: boolean): ProcessRow[] {
    const { findings } = this.#membership;
    const members = this.#missed;
    const { error } = judge({ findings, members, suspects, isProven, cause: this.#cause });
    if (error) throw error;
    return this.#reached;
  }

  #miss(row: Partial<ProcessRow> & { pid: number }, outcome: Outcome): void {
    this.#missed.push({ ...row, outcome });
  }
}
