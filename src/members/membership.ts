import type { ProcessRow } from '../core/rows.js';
import type { Claim } from '../core/target.js';
import { type Finding, lookUp } from '../identity/look-up.js';
import type { Container } from '../system/container.js';
import { isComplete, type System } from '../system/system.js';
import { type Births, BirthWatch } from './births.js';
import { Family } from './family.js';
import { Guard } from './guard.js';
import type { LedGroup } from './led-group.js';
import { type Look, sharedLook, takeLook } from './look.js';
import type { Member } from './member.js';
import { mayHaveBeenIssued } from './pid-clock.js';
import type { Reach } from './reach.js';
import { NO_TRACES, type Traces } from './traces.js';
import type { Suspect } from './unaccounted.js';
import { unverifiedTarget } from './verdict.js';

// A look that finds the last members dead is followed at once by the one that proves it.
const MOST_LOOKS_IN_A_ROW = 4;
// While a session holds zombies, only a search of the whole machine can prove that it holds no
// orphan. Zombies are usually reaped at once, so this many cheap looks are tried before that
// search.
const QUICK_TRIES = 3;
// Beyond this many new PIDs, another look is about as cheap as trying each.
const MOST_PIDS_TRIED = 32;

export interface MembershipOptions {
  reach: Reach;
  /**
   * `kill` asks for exit events. `signal` does not, and has only thorough looks. `observe` lets the
   * tree hold the caller and its ancestors, so its members must never be signalled.
   */
  purpose: 'kill' | 'signal' | 'observe';
  includeRoot: boolean;
  trustGroup: boolean;
  container: Container | undefined;
}

export interface LookOptions {
  trustGroup: boolean;
  /** Whether to search everywhere for orphans and hidden processes, whatever that costs. */
  isThorough: boolean;
  /**
   * Another tree's look may be reused if it began after this time, after our last look, and after
   * the last death that we know of.
   */
  shareSince: number;
  /** Whether to seek traces among old processes too, as the first look does. */
  seeksOld?: boolean;
}

/** The `shareSince` of a look that has to be taken now. */
export const UNSHARED = Number.POSITIVE_INFINITY;

/** The part of a tree that a question is about. */
export interface Concern {
  counts(member: Member): boolean;
  /** Whether suspects and groups count, if `via` is the member that led to them. */
  covers(via: Member | undefined): boolean;
}

export const EVERYONE: Concern = { counts: () => true, covers: () => true };

export type Occupancy = 'empty' | 'occupied' | 'unknown';

/** Who belongs to a tree, kept up to date look by look. It delivers no signal. */
export class Membership {
  readonly system: System;
  /** What became of each target when it was first looked up. */
  readonly findings: readonly Finding[];
  readonly container: Container | undefined;
  readonly #reach: Reach;
  readonly #family: Family;
  readonly #exitListeners = new Set<() => void>();
  #look: Look;
  /** False after a look that failed. */
  #isCurrent = false;
  /** The members that have joined or died since the last look began. */
  readonly #changed = new Set<Member>();
  /** When we last learnt of a death. */
  #diedAt = 0;
  /** The groups in which signal 0 found a process that the last look did not show. */
  #unexplainedGroups: LedGroup[] = [];
  /** Whether the container still held someone when no member was known to live. */
  #isContainerUnexplained = false;
  #failedProofs = 0;

  /** Pins the targets and collects the members, or throws with nothing left open. */
  constructor(system: System, claims: readonly Claim[], options: MembershipOptions) {
    const { reach, purpose, container, trustGroup } = options;
    this.system = system;
    this.container = container;
    this.#reach = reach;
    this.findings = lookUp(system, claims);
    for (const finding of this.findings) if (finding.badToken) throw unverifiedTarget(finding);
    const family = new Family(
      {
        system,
        reach,
        container,
        watchesExits: purpose !== 'signal',
        onChange: (member) => this.#onChange(member),
      },
      this.findings,
    );
    this.#family = family;
    try {
      family.pinTargets(this.findings);
      const here = this.findings.filter(({ elsewhere }) => !elsewhere);
      const ids = [...this.#ids(), ...here.flatMap(({ claim }) => claim.pid ?? [])];
      const isThorough = purpose === 'signal';
      this.#look = this.#takeLook(ids, isThorough, true);
      if (purpose !== 'observe') family.guard = this.#checkTargets(here, options.includeRoot);
      family.followTargetsGroups(this.findings);
      this.#absorb(trustGroup, isThorough);
      this.traces?.noteSearched(this.#look);
      for (const { process, via, why } of family.unaccounted.list()) {
        if (why === 'doubtful') continue;
        family.guard?.checkUnreadable(process.pid, (via ?? process).pid);
      }
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** The last look that was taken. */
  get look(): Look {
    return this.#look;
  }

  /** The first target, if it was there to be pinned. */
  get root(): Member | undefined {
    return this.#family.root;
  }

  get guard(): Guard | undefined {
    return this.#family.guard;
  }

  /** Undefined for a call on one process group, which follows no marks or streams. */
  get traces(): Traces | undefined {
    return this.#family.traces;
  }

  /** Every member, including the dead that have not been forgotten. */
  all(): Member[] {
    return [...this.#family.members.values()];
  }

  live(): Member[] {
    return this.all().filter((member) => !member.exited);
  }

  /** The live members, and the dead by whose ids or marks the orphans born later can be found. */
  worthSaving(): Member[] {
    const forebears = this.#family.forebears();
    return this.all().filter((member) => !member.exited || forebears.has(member));
  }

  /** The member that held this PID in the last look. */
  memberAt(pid: number): Member | undefined {
    return this.#family.inSight.get(pid);
  }

  /** The group with this id, if it is proven ours. */
  group(id: number | null): LedGroup | undefined {
    const group = this.#family.groups.get(id ?? 0);
    return group?.standing === 'ours' ? group : undefined;
  }

  /** The groups that are proven ours, and in which a signal would reach only those that count. */
  groupsWithin({ counts, covers }: Concern): LedGroup[] {
    // A member that must not be signalled, and has no row, may be in any group.
    if (this.live().some((member) => !member.isInSight && !counts(member))) return [];
    const mayBeReached = (row: ProcessRow): boolean => {
      const member = this.#family.members.get(row.startToken);
      return row.zombie || (member !== undefined && counts(member));
    };
    return [...this.#family.groups.values()].filter(
      (group) =>
        group.standing === 'ours' &&
        covers(group.leader) &&
        // The group may hold an orphan that we have not seen. A group signal would kill it, and we
        // would lose the only link to its children.
        !this.#look.isPartlySearched(group.id) &&
        !this.#reach.mayHideOutsiders(group, this.#look) &&
        this.#look.rowsInGroup(group.id).every(mayBeReached),
    );
  }

  /** The live processes that may belong to the tree, but are not members. */
  unaccounted({ covers }: Concern = EVERYONE): Suspect[] {
    const suspects = this.#family.unaccounted.list().filter(({ via }) => covers(via));
    if (suspects.length === 0) return suspects;
    const known = new Set(this.live().map(({ pid }) => pid));
    return suspects.filter(({ process, why }) => why === 'doubtful' || !known.has(process.pid));
  }

  /** Whether there is a sign of someone whom the last look missed. */
  hasMissedSomeone({ covers }: Concern): boolean {
    if (!this.#isCurrent || !this.#look.reading.settled) return true;
    return this.#isContainerUnexplained || this.#unexplainedGroups.some((it) => covers(it.leader));
  }

  /**
   * Is anyone left? `empty` takes a look that began after the last death, found nobody new, and can
   * have missed nobody. Those in a doubtful group are not waited for, so they do not occupy a tree.
   */
  occupancy(concern: Concern = EVERYONE): Occupancy {
    if (this.live().some(concern.counts)) return 'occupied';
    if (this.unaccounted(concern).some(({ why }) => why === 'unverifiable')) return 'occupied';
    if ([...this.#changed].some(concern.counts) || this.hasMissedSomeone(concern)) return 'unknown';
    const mayHoldOrphans = ({ id, leader }: LedGroup): boolean =>
      this.#look.isPartlySearched(id) && concern.covers(leader);
    return [...this.#family.groups.values()].some(mayHoldOrphans) ? 'unknown' : 'empty';
  }

  /** Whether these births call for a fresh look. */
  isOutdatedBy(births: Births): boolean {
    const [since, { clock }] = [this.#look.clockBefore, births];
    // The proof that a group is ours lasts until the PID clock passes its id, or may have lapped.
    if (2 * (clock.forks - since.forks) >= clock.lap) return true;
    const isNew = (row: ProcessRow): boolean => !this.#family.members.has(row.startToken);
    if (this.traces?.markedAmong(births).some(isNew)) return true;
    return this.#ids().some(
      (id) =>
        mayHaveBeenIssued(id, since, clock) ||
        births.rowsWithParent(id).some(isNew) ||
        births.rowsCarrying(id).some(isNew),
    );
  }

  /** False if the PID clock shows that the tree has not forked since the last look. */
  mayHaveGrown(): boolean {
    if (!this.#isCurrent || !isComplete(this.#look.reading)) return true;
    const watch = new BirthWatch(this.system, this.#look);
    const births = watch.take(MOST_PIDS_TRIED);
    if (!births || this.isOutdatedBy(births)) return true;
    if (births.clock.lastPid === this.#look.clockBefore.lastPid) return false;
    // A member's child may have forked and exited before we tried its PID, leaving a grandchild
    // with a newer PID. So read the clock again, and require that no PID has been handed out
    // meanwhile.
    const later = watch.take(0);
    return !later || this.isOutdatedBy(later);
  }

  /** Takes a fresh look. If that throws, what was known before still holds. */
  refresh(options: LookOptions, isSettling = false): void {
    const { trustGroup, shareSince, seeksOld } = options;
    // Signal 0 found a process in a group in which the last search found nobody.
    const hasMissedOrphan = this.#unexplainedGroups.length > 0 && !this.#look.withholds;
    const isThorough = options.isThorough || hasMissedOrphan;
    const shared = sharedLook(this.system, Math.max(shareSince, this.#look.beganAt, this.#diedAt));
    this.#isCurrent = false;
    this.#changed.clear();
    this.#look = shared ?? this.#takeLook(this.#ids(), isThorough, seeksOld, isSettling);
    this.#absorb(trustGroup, isThorough);
    if (seeksOld && this.#look.reading.settled) this.traces?.noteSearched(this.#look);
  }

  /** Looks, and looks again for as long as that may soon tell whether anyone is left. */
  settle(concern: Concern, options: LookOptions): Occupancy {
    // While the container says that it holds someone, such as a zombie, no search could prove the
    // tree empty, so the costly one is put off.
    const isDue = this.#failedProofs >= QUICK_TRIES && !this.#isContainerUnexplained;
    for (let looks = 1; ; looks++) {
      this.refresh({ ...options, isThorough: options.isThorough || isDue }, true);
      const answer = this.occupancy(concern);
      const isMoving = this.#changed.size > 0 || !this.#look.reading.settled;
      if (answer === 'unknown' && isMoving && looks < MOST_LOOKS_IN_A_ROW) continue;
      this.#failedProofs = answer === 'unknown' ? this.#failedProofs + 1 : 0;
      return answer;
    }
  }

  /** Calls `listener` whenever a member is found to have exited. Returns a way to end that. */
  onExit(listener: () => void): () => void {
    this.#exitListeners.add(listener);
    return () => this.#exitListeners.delete(listener);
  }

  /**
   * Forgets the dead, and the range of PIDs that the last look has searched. A kill does not call
   * this, and so each of its looks tries every PID handed out since it began: a slow fork can take
   * its PID long before the child can be read.
   */
  forgetPast(): void {
    if (this.#isCurrent && this.#look.reading.settled) this.traces?.noteSearched(this.#look);
    this.#family.forgetDead();
  }

  close(): void {
    for (const member of this.all()) member.close();
  }

  /** The numbers by which a process can be tied to the tree. */
  #ids(): number[] {
    const ids = new Set(this.#family.groups.keys());
    for (const { pid } of this.#family.members.values()) ids.add(pid);
    for (const { process, why } of this.#family.unaccounted.list()) {
      if (why === 'unverifiable') ids.add(process.pid);
    }
    const keeperPid = this.container?.keeperPid;
    for (const pid of this.container?.strays.keys() ?? []) ids.add(pid);
    return keeperPid === undefined ? [...ids] : [...ids, keeperPid];
  }

  #takeLook(
    ids: readonly number[],
    isThorough: boolean,
    seeksOld = false,
    isSettling = false,
  ): Look {
    // Orphans go to a keeper that adopts them, so no search for them is needed. The exception is an
    // orphan inside a PID namespace that a member has entered, which only a search of all processes
    // born since the command finds. That search is left until members outlive the first signals:
    // most trees die at once, and the keeper then names whoever is left.
    const isKept = this.container?.containment === 'kernel';
    const search = isThorough ? 'everywhere' : isKept ? 'nowhere' : 'adopters';
    const traces = isKept && seeksOld ? undefined : this.traces;
    const isVacant = this.live().length === 0;
    const wanted = { seeksOld, isVacant, reachesBack: !isKept || (isSettling && !isVacant) };
    return takeLook(
      this.system,
      ids,
      search,
      (clock) => traces?.search(clock, wanted) ?? NO_TRACES,
    );
  }

  #checkTargets(findings: readonly Finding[], includeRoot: boolean): Guard {
    const guard = new Guard(this.system, this.#look);
    for (const finding of findings) {
      const { pid } = finding.claim;
      if (pid === undefined || finding.status === 'reused') continue;
      if (finding.status !== 'gone') guard.checkRoot(pid, includeRoot);
      this.#reach.checkTarget(pid, finding, guard, this.#look);
    }
    return guard;
  }

  #absorb(trustGroup: boolean, isThorough: boolean): void {
    const { groups, unaccounted } = this.#family;
    this.#family.absorb(this.#look, trustGroup);
    this.#unexplainedGroups = [...groups.values()].filter(
      (group) => !unaccounted.accountsFor(group, this.#look, isThorough),
    );
    this.#isContainerUnexplained = this.live().length === 0 && this.container?.isEmpty() === false;
    this.#isCurrent = true;
  }

  #onChange(member: Member): void {
    this.#changed.add(member);
    if (!member.exited) return;
    this.#diedAt = this.system.now();
    for (const listener of this.#exitListeners) listener();
  }
}
