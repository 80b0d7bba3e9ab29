import { attempt } from '../core/attempt.js';
import type { KillReport, Outcome } from '../core/report.js';
import { type Signal, signalNumber } from '../core/signals.js';
import type { LedGroup } from '../members/led-group.js';
import { type Member, parentsFirst } from '../members/member.js';
import { type Concern, type Membership, UNSHARED } from '../members/membership.js';
import { judge } from '../members/verdict.js';
import type { Delivery } from '../system/system.js';
import { openChannel } from './diagnostics.js';
import type { KillPlan } from './options.js';

/** `undecided`: `spare` threw for it or for an ancestor. `excluded`: a root without `includeRoot`. */
type Role = 'doomed' | 'spared' | 'undecided' | 'excluded';

/** One kill's account of the members: who is to die, what each was sent, and what came of it. */
export class Roster {
  readonly membership: Membership;
  readonly plan: KillPlan;
  /** Parents first. */
  readonly doomed: Member[] = [];
  /** The members for which the last signal that we tried was denied. */
  readonly denied = new Set<Member>();
  /** The members that a SIGKILL reached while they lived. */
  readonly killed = new Set<Member>();
  readonly #startedAt: number;
  readonly #roles = new Map<Member, Role>();
  readonly #deadBefore = new Set<Member>();
  /**
   * The members that we failed to mark, as for want of a descriptor. We try again before their next
   * signal.
   */
  readonly #unmarked = new Set<Member>();
  readonly #publish = openChannel();
  readonly #concern: Concern = {
    counts: (member) => this.isDoomed(member),
    covers: (via) => via === undefined || this.#roleOf(via) !== 'spared',
  };
  #isAnnounced = false;
  #hasActed = false;
  #hasKilledGroup = false;
  #cause: unknown;

  /**
   * If `spare` throws for one of the first members, the constructor throws that error, and nothing
   * has been signalled or marked.
   */
  constructor(membership: Membership, plan: KillPlan, startedAt: number) {
    this.membership = membership;
    this.plan = plan;
    this.#startedAt = startedAt;
    const members = this.#enlist();
    this.#hasActed = plan.ask !== undefined;
    if ([...this.#roles.values()].includes('undecided')) throw this.#cause;
    this.#isAnnounced = true;
    this.#mark(members);
    this.#publish((id) => ({ id, type: 'start', processes: this.live().map(copyRow) }));
  }

  /** The doomed that are not yet known to be dead, parents first. */
  live(): Member[] {
    return this.doomed.filter((member) => !member.exited);
  }

  /**
   * The doomed members that the last look showed alive in the group, and its leader if that lives
   * but has no row. Members that have died since are included, as they may have forked first.
   */
  seenIn({ id, leader }: LedGroup): Member[] {
    const { membership } = this;
    const rows = membership.look.rowsInGroup(id).filter((row) => !row.zombie);
    const members = rows.flatMap((row) => membership.memberAt(row.pid) ?? []);
    if (leader && !leader.isInSight && !leader.exited) members.push(leader);
    return members.filter(this.#concern.counts);
  }

  isDoomed(member: Member): boolean {
    return this.#roleOf(member) === 'doomed';
  }

  isSpared(member: Member): boolean {
    return this.#roleOf(member) === 'spared';
  }

  /**
   * Whether the member may catch, ignore or block the polite signal. False only if the signal is
   * sure to have its default effect.
   */
  mayHeed({ pid, heeded = -1, isStopped }: Member): boolean {
    const { system, look } = this.membership;
    const number = signalNumber(this.plan.killSignal);
    // Node always catches or ignores some signals. If the caller's own mask reads as empty, this
    // system does not report masks.
    if (number > 31 || !look.reading.heeded.get(system.pid)) return true;
    return (heeded & (1 << (number - 1))) !== 0 || (!isStopped && system.mayAwaitSignal(pid));
  }

  /** The PIDs of the live suspects that a kill waits for. */
  unverifiable(): number[] {
    const suspects = this.membership.unaccounted(this.#concern);
    return suspects.filter(({ why }) => why === 'unverifiable').map(({ process }) => process.pid);
  }

  /** The groups that may be signalled as groups, because everyone in them is to die. */
  groups(): LedGroup[] {
    return this.membership.groupsWithin(this.#concern);
  }

  hasMissedSomeone(): boolean {
    return this.membership.hasMissedSomeone(this.#concern);
  }

  mayHaveGrown(): boolean {
    return this.#attempt(() => this.membership.mayHaveGrown()) ?? true;
  }

  /**
   * Takes a fresh look, shared with no other tree. Returns the newly doomed members, or undefined
   * if the look failed.
   */
  lookAgain(isThorough: boolean): Member[] | undefined {
    const { trustGroup } = this.plan;
    const known = this.doomed.length;
    const hasLooked = this.#attempt(() => {
      this.membership.refresh({ trustGroup, isThorough, shareSince: UNSHARED });
      return true;
    });
    this.#enlist();
    return hasLooked ? this.doomed.slice(known) : undefined;
  }

  /**
   * Takes a look, and returns true if it proves that no doomed member is left for which `awaits`
   * holds.
   */
  proveEmpty(
    awaits: (member: Member) => boolean,
    { isLastChance, sleptAt }: { isLastChance: boolean; sleptAt: number },
  ): boolean {
    // A member that is not awaited counts once it has died: it may have forked just before, and
    // left a child that the look missed.
    const counts = (it: Member): boolean => this.isDoomed(it) && (it.exited || awaits(it));
    const isThorough = isLastChance && (this.live().length === 0 || this.membership.look.withholds);
    const options = { trustGroup: this.plan.trustGroup, isThorough, shareSince: sleptAt };
    const answer = this.#attempt(() =>
      this.membership.settle({ ...this.#concern, counts }, options),
    );
    this.#enlist();
    return answer === 'empty';
  }

  signal(member: Member, signal: Signal): Delivery | 'failed' {
    this.#hasActed = true;
    if (this.#unmarked.delete(member)) this.#mark([member]);
    const delivery = member.signal(signal);
    if (delivery === 'failed') this.#cause = member.failure;
    if (delivery === 'denied') this.denied.add(member);
    if (delivery === 'sent') this.noteSent(member, signal);
    return delivery;
  }

  noteSent(member: Member, signal: Signal): void {
    this.#hasActed = true;
    this.denied.delete(member);
    if (signal === 'SIGKILL') this.killed.add(member);
    member.tookForce ||= signal === 'SIGKILL';
    this.#publish((id) => ({ id, type: 'signal', signal, process: copyRow(member), group: null }));
  }

  /** Undefined if the signal could not be tried. */
  signalGroup(group: LedGroup, signal: Signal): Delivery | undefined {
    const reached = signal === 'SIGKILL' ? this.seenIn(group).filter((it) => !it.exited) : [];
    const delivery = this.#attempt(() => group.signal(signal));
    if (delivery !== 'sent') return delivery;
    for (const member of reached) member.tookForce = true;
    this.#hasKilledGroup ||= signal === 'SIGKILL';
    this.#publish((id) => ({ id, type: 'signal', signal, process: null, group: group.id }));
    return delivery;
  }

  /**
   * Has the container kill all that is in it. It cannot leave anyone out, so this does nothing if
   * any member is to live.
   */
  killContainer(): void {
    const { container } = this.membership;
    // `includeRoot: false` protects the command even if its row is hidden, and it is therefore no
    // member.
    const sparesCommand = !this.plan.includeRoot && container !== undefined && !container.status;
    const sparesMember = !this.membership.live().every(this.#concern.counts);
    if (!container || this.plan.spare || sparesCommand || sparesMember) return;
    for (const member of this.live()) member.tookForce = true;
    this.#attempt(() => container.killAll());
  }

  /** Decides every outcome. Returns the report, or throws it. */
  conclude(isProven: boolean): KillReport {
    const { membership } = this;
    // Poll only if there was no proof. The proof's look showed these members alive, and one that
    // has died since may have forked first, so its death must not turn the kill into a success.
    if (!isProven) for (const member of this.live()) member.poll();
    // A keeper times the grace itself, and may have sent SIGKILL while we were held up.
    membership.container?.catchUp();
    const members = [...this.#roles]
      .filter(([, role]) => role !== 'excluded')
      .map(([member, role]) => ({ ...member.row, outcome: this.#outcome(member, role) }));
    const hasForced = this.killed.size > 0 || this.#hasKilledGroup;
    const { report, error } = judge(
      {
        findings: membership.findings,
        members,
        suspects: membership.unaccounted(this.#concern),
        isProven,
        cause: this.live().find((member) => member.failure)?.failure ?? this.#cause,
      },
      {
        escalated: hasForced || members.some(({ outcome }) => outcome === 'killed'),
        durationMs: membership.system.now() - this.#startedAt,
        containment: membership.container?.containment ?? 'observed',
      },
    );
    this.#publish((id) => ({ id, type: 'end', report, error }));
    if (error) throw error;
    return report;
  }

  /** A failure to read is noted for the report, and gives undefined. */
  #attempt<T>(read: () => T): T | undefined {
    const { value, failure } = attempt(read);
    this.#cause = failure ?? this.#cause;
    return value;
  }

  #outcome(member: Member, role: Role): Outcome {
    if (role === 'spared') return 'spared';
    if (member.exited) {
      if (this.#deadBefore.has(member)) return 'gone';
      const byKeeper = this.membership.container?.ended.get(member.pid) === 'killed';
      return (member.tookForce || byKeeper) && !this.denied.has(member) ? 'killed' : 'exited';
    }
    if (this.denied.has(member)) return 'denied';
    return role === 'undecided' || member.failure ? 'unverified' : 'survived';
  }

  #roleOf(member: Member): Role | undefined {
    if (!this.#roles.has(member)) this.#enlist();
    return this.#roles.get(member);
  }

  /** Gives a role to each member that has none, and returns those. */
  #enlist(): Member[] {
    const newcomers = parentsFirst(this.membership.all().filter((it) => !this.#roles.has(it)));
    // Console hosts come last, as their roles follow from the others'.
    newcomers.sort((a, b) => Number(a.isConsoleHost) - Number(b.isConsoleHost));
    for (const member of newcomers) {
      const role = this.#decideRole(member);
      this.#roles.set(member, role);
      if (role === 'doomed') this.doomed.push(member);
      if (member.exited && !this.#hasActed) this.#deadBefore.add(member);
    }
    if (!this.#isAnnounced) return newcomers;
    this.#mark(newcomers);
    const joined = newcomers.filter((member) => !member.exited && this.isDoomed(member));
    if (joined.length > 0) {
      this.#publish((id) => ({ id, type: 'join', processes: joined.map(copyRow) }));
    }
    return newcomers;
  }

  /** Marks the members, so that whatever they start from now on can be traced to them. */
  #mark(members: readonly Member[]): void {
    const { traces } = this.membership;
    for (const member of members) {
      const role = this.#roles.get(member);
      if (role === 'doomed') traces?.mark(member);
      else if (role !== 'excluded') traces?.markApart(member);
      if (member.failure) this.#unmarked.add(member);
    }
  }

  #decideRole(member: Member): Role {
    const { parent } = member;
    if (member.isPartOfRoot && !this.plan.includeRoot) return 'excluded';
    const inherited = parent && this.#roles.get(parent);
    if (inherited === 'spared' || inherited === 'undecided') return inherited;
    if (member.mayHostAny(this.#spared())) return 'spared';
    try {
      return this.plan.spare?.(member.row) ? 'spared' : 'doomed';
    } catch (error) {
      this.#cause = error;
      return 'undecided';
    }
  }

  *#spared(): Iterable<Member> {
    for (const [member, role] of this.#roles) if (role === 'spared') yield member;
  }
}

function copyRow({ row }: Member): Member['row'] {
  return { ...row };
}
