import { isChildOf, type ProcessRow } from '../core/rows.js';
import type { Claim } from '../core/target.js';
import { startOf } from '../core/token.js';
import type { Finding } from '../identity/look-up.js';
import type { Container } from '../system/container.js';
import { hasTakenParentsPid } from '../system/rules.js';
import { isAlive, type System } from '../system/system.js';
import type { Guard } from './guard.js';
import { LedGroup } from './led-group.js';
import type { Look } from './look.js';
import { Member } from './member.js';
import type { Reach } from './reach.js';
import { Traces } from './traces.js';
import { Unaccounted } from './unaccounted.js';

/** What a family needs of the membership that holds it. */
export interface Surroundings {
  system: System;
  reach: Reach;
  container: Container | undefined;
  watchesExits: boolean;
  /** Called when a member joins, and again when it is found to have exited. */
  onChange(member: Member): void;
}

/** The members and groups of a tree, and the rules by which a look adds to them. */
export class Family {
  /** By start token. */
  readonly members = new Map<string, Member>();
  /** The members that the last look showed, by PID. */
  readonly inSight = new Map<number, Member>();
  /** The led groups, by id. Every member has one, as it may come to lead a group at any moment. */
  readonly groups = new Map<number, LedGroup>();
  readonly unaccounted: Unaccounted;
  /** Undefined for a call on one process group, which follows no marks or streams. */
  readonly traces: Traces | undefined;
  /** The first target, if it was there to be pinned. */
  root: Member | undefined;
  /** Undefined in a tree that is only observed. */
  guard: Guard | undefined;
  readonly #around: Surroundings;
  /** The targets that could not be identified at first. A later look may come across them. */
  readonly #unseenTargets: Claim[] = [];
  /** The members that have joined, and have not yet been linked to their parents. */
  #newcomers: Member[] = [];

  constructor(around: Surroundings, findings: readonly Finding[]) {
    this.#around = around;
    this.unaccounted = new Unaccounted(around.system);
    this.traces = around.reach.followsTraces ? new Traces(around.system, findings) : undefined;
    const [pid, rootStart] = [around.container?.pid, around.container?.rootStart];
    if (pid !== undefined && rootStart !== undefined) this.traces?.addCommand(pid, rootStart);
  }

  pinTargets(findings: readonly Finding[]): void {
    for (const finding of findings) {
      if (finding.status === 'unknown') this.#unseenTargets.push(finding.claim);
      if (!finding.row) continue;
      const member = this.members.get(finding.row.startToken) ?? this.#pin(finding.row);
      member.isTarget = true;
      if (finding === findings[0]) this.root = member;
    }
  }

  /**
   * Starts following the groups of the targets. That includes a target that is gone, whose group
   * may live on.
   */
  followTargetsGroups(findings: readonly Finding[]): void {
    for (const member of this.members.values()) this.#followGroup(member.pid, member);
    for (const { claim, status, elsewhere } of findings) {
      if (status !== 'gone' || elsewhere || claim.pid === undefined) continue;
      if (!this.groups.has(claim.pid)) this.#followGroup(claim.pid, undefined, claim);
    }
    // A saved row that is still in its saved group proves that the group never emptied.
    for (const { token, savedGroupIds } of findings.map(({ claim }) => claim)) {
      for (const id of savedGroupIds) if (token) this.groups.get(id)?.witnesses.add(token);
    }
  }

  /**
   * Updates the members from a look, and admits the new ones. If a read fails on the way, what was
   * learnt so far still holds.
   */
  absorb(look: Look, trustGroup: boolean): void {
    const deadBefore = [...this.members.values()].filter((member) => member.exited);
    const outOfSight = new Map<number, Member>();
    this.inSight.clear();
    for (const member of this.members.values()) {
      member.observe(look);
      if (member.isInSight) this.inSight.set(member.pid, member);
      else if (member.keptItsPid) outOfSight.set(member.pid, member);
    }

    try {
      this.#admitDescendants([...this.members.values()], look);
      this.#admitContained(look);
      do this.#admitByGroup(look, trustGroup);
      while (this.#admitTraced(look));
    } finally {
      // Link them even after a failed read. A kill decides each member's role only once, and spares
      // a member whose parent is spared.
      for (const member of this.#newcomers.splice(0)) this.#link(member, outOfSight);
    }
    this.#around.reach.afterLook(look);
    this.#listUnverifiable(look, new Set(deadBefore));
    // On Windows our handle keeps a dead parent's PID from reuse, which proves that its children
    // are ours. So it is closed only after a settled look that began after the death.
    if (!look.reading.settled) return;
    for (const member of deadBefore) {
      if (this.groups.get(member.pid)?.leader !== member) member.close();
    }
  }

  /** The members whose ids or marks may lead to a live process, the dead included. */
  forebears(): Set<Member | undefined> {
    const leaders = [...this.groups.values()].map(({ leader }) => leader);
    const live = [...this.members.values()].filter(({ exited }) => !exited);
    return new Set([...leaders, ...live.map((member) => this.traces?.sourceOf(member))]);
  }

  /**
   * Forgets the dead that lead to nobody, so that the memory for following a busy tree stays
   * bounded.
   */
  forgetDead(): void {
    const forebears = this.forebears();
    const isNeeded = (member: Member): boolean =>
      member.isTarget ||
      member.isInSight ||
      !member.exited ||
      member.handle !== undefined ||
      forebears.has(member);
    this.traces?.retain(isNeeded);
    for (const [token, member] of this.members) {
      if (!isNeeded(member)) this.members.delete(token);
      while (member.parent && !isNeeded(member.parent)) member.parent = member.parent.parent;
    }
  }

  #pin(row: ProcessRow): Member {
    const { system, watchesExits, onChange } = this.#around;
    const member: Member = new Member(system, row, () => onChange(member), watchesExits);
    member.isTarget = this.#unseenTargets.some(
      ({ pid, token = row.startToken }) => pid === row.pid && token === row.startToken,
    );
    member.isConsoleHost = system.rules.isConsoleHost(row);
    this.members.set(row.startToken, member);
    this.#newcomers.push(member);
    this.traces?.add(member);
    onChange(member);
    member.hold();
    return member;
  }

  #followGroup(id: number, leader: Member | undefined, gone?: Claim): void {
    const { system, reach } = this.#around;
    const isTarget = leader?.isTarget ?? true;
    if (id === system.rules.initPid || !reach.followsGroup(id, isTarget, this.guard)) return;
    // An earlier group of this id has ended, or the PID would not have been free.
    const earlier = this.groups.get(id);
    if (earlier) earlier.standing = 'ended';
    // Deleted first, so that a loop over the groups that is under way comes to the new one.
    this.groups.delete(id);
    this.groups.set(id, new LedGroup(system, id, leader, gone));
  }

  /** Whether the process is not a member yet, and the guard would let it become one. */
  #isOutsider(row: ProcessRow): boolean {
    return !this.members.has(row.startToken) && !this.guard?.protects(row);
  }

  /**
   * Makes the process a member. Returns that member, or an empty list if it is one already or is
   * protected.
   */
  #admit(row: ProcessRow, parent: Member | undefined, look: Look): Member[] {
    if (!this.#isOutsider(row)) return [];
    const member = this.#pin(row);
    member.parent = parent;
    // One that has died since the look stays in sight, because the look still shows its children.
    if (!member.exited) member.observe(look);
    this.inSight.set(member.pid, member);
    this.#followGroup(member.pid, member);
    return [member];
  }

  #admitDescendants(members: Member[], look: Look): void {
    const queue = this.#around.reach.parentsAmong(members);
    for (const parent of queue) {
      for (const row of look.rowsWithParent(parent.pid)) {
        if (this.#isChild(row, parent)) queue.push(...this.#admit(row, parent, look));
      }
    }
  }

  #admitContained(look: Look): void {
    const { container } = this.#around;
    if (!container) return;
    const { keeperPid } = container;
    const kept = keeperPid === undefined ? [] : look.rowsWithParent(keeperPid);
    const strays = [...container.strays].flatMap(([pid, start]) => {
      const row = look.row(pid);
      return row && startOf(row.startToken) === start ? row : [];
    });
    for (const row of [...kept, ...strays, ...container.holds((pid) => look.row(pid))]) {
      this.#admitDescendants(this.#admit(row, this.root, look), look);
    }
  }

  #admitByGroup(look: Look, trustGroup: boolean): void {
    const isOutside = (row: ProcessRow): boolean => !this.members.has(row.startToken);
    const doubtful = new Map<ProcessRow, LedGroup>();
    // This also visits the groups of those that it admits.
    for (const group of this.groups.values()) {
      group.review(look, trustGroup);
      if (group.standing === 'ended') {
        this.groups.delete(group.id);
        continue;
      }
      const carriers = look.rowsCarrying(group.id).filter(isOutside);
      for (const row of carriers.filter((it) => this.#around.reach.takes(it, group, look))) {
        if (group.accepts(row)) this.#admitDescendants(this.#admit(row, group.leader, look), look);
        else if (isAlive(row, look.reading)) doubtful.set(row, group);
      }
    }
    this.unaccounted.setDoubtful([...doubtful].filter(([row]) => isOutside(row)));
  }

  /**
   * Admits the processes that bear a mark or hold a stream of the tree. True if any joined, as
   * their groups may lead to more.
   */
  #admitTraced(look: Look): boolean {
    const before = this.members.size;
    const found = this.traces?.find(look, this.inSight, (row) => this.#isOutsider(row)) ?? [];
    for (const { row, via, isCertain } of found) {
      if (!isCertain) {
        this.unaccounted.add({ pid: row.pid, exited: false }, via);
        continue;
      }
      this.#admitDescendants(this.#admit(row, via, look), look);
      // A process cannot join an existing session. So if this member's session has the id of one of
      // our led groups, it proves that group ours, even if the leader is long gone.
      this.groups.get(row.sid ?? 0)?.witnesses.add(row.startToken);
    }
    return this.members.size > before;
  }

  /**
   * Sets a newcomer's `parent` to its real parent, whichever link led us to it. An orphan gets its
   * group's leader instead, or the member whose mark it bears if that is nearer.
   */
  #link(member: Member, outOfSight: ReadonlyMap<number, Member>): void {
    const { row } = member;
    const parent = this.inSight.get(row.ppid) ?? outOfSight.get(row.ppid);
    if (parent && this.#isChild(row, parent)) {
      member.attachTo(parent);
    } else if (!member.isTarget && member.parent?.pid !== row.ppid) {
      const leader = this.groups.get(row.pgid ?? 0)?.leader;
      if (leader) member.attachTo(leader);
      const source = this.traces?.sourceOf(member);
      if (source && !member.isAtOrBelow(source)) member.attachTo(source);
    }
  }

  #isChild(row: ProcessRow, parent: Member): boolean {
    const { rules } = this.#around.system;
    if (!isChildOf(row, parent.row)) return false;
    if (!parent.keptItsPid) return rules.handleReservesPid && parent.handle?.held === true;
    return !hasTakenParentsPid(rules, parent.row, row);
  }

  #listUnverifiable(look: Look, deadBefore: ReadonlySet<Member>): void {
    const { unaccounted } = this;
    const { reach } = this.#around;
    unaccounted.dropResolved(this.inSight);
    unaccounted.addDescendants(look, (row) => this.#isOutsider(row));
    for (const entry of look.reading.unreadable) {
      const [group] = reach.idsOf(entry).flatMap((id) => this.groups.get(id ?? 0) ?? []);
      if (group) unaccounted.add(entry, group.leader);
    }
    // A member that the look could not show, and that we found dead only afterwards, may have been
    // alive during the look.
    const mayHaveLived = (member: Member): boolean =>
      !member.exited || (look.withholds && !look.row(member.pid) && !deadBefore.has(member));
    const parents = reach.parentsAmong([...this.members.values()].filter(mayHaveLived));
    if (look.withholds) unaccounted.addHiddenChildren(parents.filter((it) => it.isInSight));

    // A member that has no row and cannot be polled may have lost its PID, so the processes with
    // that `ppid` cannot be admitted. They are listed as suspects, because the member's own outcome
    // would not cover them: it may be a root that is to live, or it may die and leave them behind.
    for (const parent of parents.filter(({ keptItsPid }) => !keptItsPid)) {
      for (const row of look.rowsWithParent(parent.pid)) {
        if (!this.#isOutsider(row)) continue;
        const exited = !isAlive(row, look.reading);
        if (isChildOf(row, parent.row)) unaccounted.add({ pid: row.pid, exited }, parent);
      }
    }
  }
}
