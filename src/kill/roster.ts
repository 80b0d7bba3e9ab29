import { ProcessTableError } from '../core/errors.js';
import type { KillReport, Outcome, ReportedProcess } from '../core/report.js';
import type { ProcessRow } from '../core/rows.js';
import type { Signal } from '../core/signals.js';
import type { Delivery } from '../system/system.js';
import type { Lineage } from './lineage.js';
import { type Member, parentsFirst } from './member.js';
import type { Membership } from './membership.js';
import type { KillPlan } from './options.js';
import { reportAbsentRoots } from './roots.js';
import { judge, LEADER_GONE } from './verdict.js';

/** `undecided`: `spare` threw for it or for an ancestor. `excluded`: a root without `includeRoot`. */
type Role = 'doomed' | 'spared' | 'undecided' | 'excluded';

/** One kill's account of the members: who is to die, what each was sent, and what came of it. */
export class Roster {
  readonly membership: Membership;
  /** Parents first. */
  readonly doomed: Member[] = [];
  /** Those for which the last signal that we tried was denied. */
  readonly denied = new Set<Member>();
  /** Those that a SIGKILL reached while they lived. */
  readonly killed = new Set<Member>();
  readonly #plan: KillPlan;
  readonly #startedAt: number;
  readonly #roles = new Map<Member, Role>();
  readonly #deadBefore = new Set<Member>();
  #hasSignalled = false;
  #hasKilledGroup = false;
  #cause: unknown;

  /** If `spare` throws now, so does this, and nothing has been signalled. */
  constructor(membership: Membership, plan: KillPlan, startedAt: number) {
    this.membership = membership;
    this.#plan = plan;
    this.#startedAt = startedAt;
    this.#enlist();
    if ([...this.#roles.values()].includes('undecided')) throw this.#cause;
  }

  /** The doomed that are not yet known to be dead, parents first. */
  live(): Member[] {
    return this.doomed.filter((member) => !member.exited);
  }

  isDoomed(member: Member | undefined): boolean {
    return member !== undefined && this.#roles.get(member) === 'doomed';
  }

  /** Whether what was found through `via` is ours to kill. */
  readonly #covers = (via: Member | undefined): boolean =>
    via === undefined || this.#roles.get(via) !== 'spared';

  /** The PIDs of live members that cannot be read. */
  unseen(): number[] {
    const known = new Set(this.membership.live().map(({ pid }) => pid));
    return [...this.membership.unseen.processes]
      .filter(([pid, via]) => this.#covers(via) && !known.has(pid))
      .map(([pid]) => pid);
  }

  signal(member: Member, signal: Signal): Delivery | 'failed' {
    this.#hasSignalled = true;
    const delivery = member.signal(signal);
    if (delivery === 'failed') this.#cause = member.failure;
    if (delivery === 'denied') this.denied.add(member);
    if (delivery === 'sent') this.denied.delete(member);
    if (delivery === 'sent' && signal === 'SIGKILL') this.killed.add(member);
    return delivery;
  }

  /** Undefined if the signal could not be tried. */
  signalGroup(lineage: Lineage, signal: Signal): Delivery | undefined {
    const delivery = this.attempt(() => lineage.signal(signal));
    if (delivery === 'sent' && signal === 'SIGKILL') this.#hasKilledGroup = true;
    return delivery;
  }

  /** Runs `read`. A failure to read is noted for the report, and gives undefined. */
  attempt<T>(read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof ProcessTableError)) throw error;
      this.#cause = error;
      return undefined;
    }
  }

  /** Makes a fresh pass. `news`: it found members that are to die, or have just died. */
  rescan(): 'quiet' | 'news' | 'failed' {
    const known = this.doomed.length;
    const succeeded = this.attempt(() => {
      this.membership.refresh(this.#plan.trustGroup);
      return true;
    });
    this.#enlist();
    if (!succeeded) return 'failed';
    return this.doomed.length > known ? 'news' : 'quiet';
  }

  /** Whether the last pass can have missed nobody who is to die. */
  isConclusive(): boolean {
    const matters = (lineage: Lineage): boolean => this.#covers(lineage.leader);
    return this.attempt(() => this.membership.isConclusive(matters)) ?? false;
  }

  /** Whether no member is to live, so that the container may kill without looking. */
  sparesNobody(): boolean {
    return !this.#plan.spare && this.membership.live().every((member) => this.isDoomed(member));
  }

  /** Those of the groups that are proven ours, and in which everyone seen is to die. */
  ownedGroups(lineages: Iterable<Lineage>): Lineage[] {
    const { membership } = this;
    // Out of sight, a member that is to live may be in any group.
    if (membership.live().some((member) => !member.present && !this.isDoomed(member))) return [];
    const mayDie = (row: ProcessRow): boolean =>
      row.zombie || this.isDoomed(membership.members.get(row.startToken));
    return [...lineages].filter(
      (lineage) =>
        lineage.standing === 'ours' &&
        this.#covers(lineage.leader) &&
        !membership.mayHideSiblings(lineage) &&
        membership.pass.carriers(lineage.id).every((row) => row.pgid !== lineage.id || mayDie(row)),
    );
  }

  /** Decides every outcome. Returns the report, or throws it. */
  conclude(proven: boolean): KillReport {
    const { findings, system } = this.membership;
    const doubtful = [...this.membership.doubtful].filter(([, { leader }]) => this.#covers(leader));
    const listed = [...this.#roles].filter(([, role]) => role !== 'excluded');
    const processes: ReportedProcess[] = [
      ...reportAbsentRoots(findings),
      ...listed.map(([member, role]) => ({ ...member.row, outcome: this.#outcome(member, role) })),
      ...doubtful.map(([row]) => ({ ...row, outcome: 'unverified' as const })),
      ...this.unseen().map((pid) => ({ pid, outcome: 'unverified' as const })),
    ];
    const report: KillReport = {
      escalated: this.killed.size > 0 || this.#hasKilledGroup,
      durationMs: system.now() - this.#startedAt,
      containment: this.membership.container?.containment ?? 'observed',
      processes,
    };
    const unreadRoot = findings.find((finding) => 'error' in finding);
    return judge(report, {
      unproven: proven ? undefined : { pid: findings[0]?.claim.pid },
      hint: doubtful.length > 0 ? LEADER_GONE : undefined,
      cause:
        this.live().find((member) => member.failure)?.failure ?? unreadRoot?.error ?? this.#cause,
    });
  }

  #outcome(member: Member, role: Role): Outcome {
    if (role === 'spared') return 'spared';
    if (member.exited) {
      if (this.killed.has(member) && !this.denied.has(member)) return 'killed';
      return this.#deadBefore.has(member) ? 'gone' : 'exited';
    }
    if (this.denied.has(member)) return 'denied';
    return role === 'undecided' || member.failure ? 'unverified' : 'survived';
  }

  #enlist(): void {
    const newcomers = [...this.membership.members.values()].filter((it) => !this.#roles.has(it));
    for (const member of parentsFirst(newcomers)) {
      const role = this.#decideRole(member);
      this.#roles.set(member, role);
      if (role === 'doomed') this.doomed.push(member);
      if (member.exited && !this.#hasSignalled) this.#deadBefore.add(member);
    }
  }

  #decideRole(member: Member): Role {
    if (member.named && !this.#plan.includeRoot) return 'excluded';
    const inherited = member.parent && this.#roles.get(member.parent);
    if (inherited === 'spared' || inherited === 'undecided') return inherited;
    try {
      return this.#plan.spare?.(member.row) ? 'spared' : 'doomed';
    } catch (error) {
      this.#cause = error;
      return 'undecided';
    }
  }
}
