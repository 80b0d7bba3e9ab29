import { isChildOf, type ProcessRow } from '../core/rows.js';
import type { Claim } from '../core/target.js';
import type { Finding } from '../identity/look-up.js';
import { isAlive, isComplete, type System } from '../system/system.js';
import type { Container } from './container.js';
import { Guard } from './guard.js';
import { Lineage } from './lineage.js';
import { Member } from './member.js';
import { findRoots } from './roots.js';
import { type Pass, Scanner } from './scanner.js';
import { Siblings } from './siblings.js';
import { Unseen } from './unseen.js';

export interface MembershipOptions {
  /** `group`: only those in the group that a target leads or led, and no descendants. */
  reach: 'tree' | 'group';
  includeRoot: boolean;
  trustGroup: boolean;
  /** Whether to ask for exit events. */
  watch: boolean;
  container?: Container;
}

/** Who belongs to a tree, kept up to date pass by pass. It signals nobody. */
export class Membership {
  readonly system: System;
  /** What became of each target when it was first looked up. */
  readonly findings: readonly Finding[];
  /** By start token. */
  readonly members = new Map<string, Member>();
  /** By id. Every member has one, as it may come to lead a group at any moment. */
  readonly lineages = new Map<number, Lineage>();
  /** Live processes that carry an id which may or may not be ours. */
  doubtful = new Map<ProcessRow, Lineage>();
  readonly unseen: Unseen;
  readonly guard: Guard;
  readonly container: Container | undefined;
  /** Called whenever a member is found to have exited. */
  readonly exitListeners = new Set<() => void>();
  pass: Pass;
  readonly #options: MembershipOptions;
  readonly #scanner: Scanner;
  readonly #siblings: Siblings;
  /** The members that the last pass showed, by PID. */
  readonly #present = new Map<number, Member>();
  /** False after a refresh that failed. */
  #isCurrent = true;

  /** Pins the targets and collects the members, or throws with nothing left open. */
  constructor(system: System, claims: readonly Claim[], options: MembershipOptions) {
    this.system = system;
    this.#options = options;
    this.container = options.container;
    this.#scanner = new Scanner(system);
    this.#siblings = new Siblings(system);
    this.unseen = new Unseen(system, options.reach);
    this.findings = findRoots(system, claims);
    try {
      for (const finding of this.findings)
        if ('row' in finding) this.#add(finding.row).named = true;
      this.pass = this.#scanner.scan();
      this.guard = new Guard(system, this.pass);
      this.#checkTargets();
      this.#openLineages();
      this.#absorb(options.trustGroup, [...this.members.values()]);
      for (const [pid, via] of this.unseen.processes) this.guard.checkUnseen(pid, via?.pid ?? pid);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** Makes a fresh pass. If it throws, what was known before still holds. */
  refresh(trustGroup: boolean): void {
    this.#isCurrent = false;
    do {
      this.pass = this.#scanner.scan();
      this.#absorb(trustGroup, []);
      // A member has come to lead a group, and one that was skipped may have joined it.
    } while (this.#scanner.recall(this.#sessionsOfGroups()));
    this.#isCurrent = true;
  }

  /** The first target, if it was there to be pinned. */
  get root(): Member | undefined {
    const [finding] = this.findings;
    return finding && 'row' in finding ? this.members.get(finding.row.startToken) : undefined;
  }

  mayHaveBirths(): boolean {
    return this.#scanner.mayHaveBirths();
  }

  seesNoNewborn(): boolean {
    return this.#isCurrent && this.#scanner.seesNoNewborn(this.pass);
  }

  live(): Member[] {
    return [...this.members.values()].filter((member) => !member.exited);
  }

  /** Whether the last pass can have missed nobody in the lineages that `matter`. */
  isConclusive(matters: (lineage: Lineage) => boolean = () => true): boolean {
    if (!this.pass.reading.settled) return false;
    if (this.live().length === 0 && this.container?.isEmpty() === false) return false;
    const open = [...this.lineages.values()].filter(matters);
    const puzzles = open.filter((lineage) => !this.unseen.accountsFor(lineage, this.pass));
    if (puzzles.length > 0) this.#scanner.recall();
    return puzzles.length === 0;
  }

  /** Whether the group may hold a pipeline sibling that the last pass could not show. */
  mayHideSiblings({ leader, id }: Lineage): boolean {
    if (this.#options.reach === 'group' || !this.pass.withholds || leader?.parent) return false;
    return (leader?.row ?? this.pass.carriers(id)[0])?.sid !== id;
  }

  /** Forgets the dead that lead nothing, so that tracking a busy tree takes no more and more. */
  prune(): void {
    const isNeeded = (member: Member): boolean =>
      member.named ||
      member.present ||
      !member.exited ||
      member.handle !== undefined ||
      this.#leads(member);
    for (const [token, member] of this.members) {
      if (!isNeeded(member)) this.members.delete(token);
      while (member.parent && !isNeeded(member.parent)) member.parent = member.parent.parent;
    }
  }

  close(): void {
    for (const member of this.members.values()) member.close();
  }

  #checkTargets(): void {
    for (const finding of this.findings) {
      const { pid } = finding.claim;
      if (pid === undefined || finding.status === 'reused' || 'elsewhere' in finding) continue;
      if (finding.status !== 'gone') this.guard.checkRoot(pid, this.#options.includeRoot);
      if (this.#options.reach === 'group') this.guard.checkGroup(pid, this.pass);
    }
  }

  #openLineages(): void {
    for (const member of this.members.values()) this.#openLineage(member.pid, member);
    for (const finding of this.findings) {
      const { pid, token } = finding.claim;
      if (finding.status !== 'gone' || finding.elsewhere || pid === undefined) continue;
      if (!this.lineages.has(pid)) this.#openLineage(pid, undefined, token);
    }
    // A saved row that is still in its saved group proves that the group never emptied.
    for (const { token, carried = [] } of this.findings.map(({ claim }) => claim)) {
      for (const id of carried) if (token) this.lineages.get(id)?.witnesses.add(token);
    }
  }

  #openLineage(id: number, leader: Member | undefined, token?: string): void {
    if (this.system.platform === 'win32' || id === 1) return;
    if (this.#options.reach === 'tree' && this.guard.isOwn(id)) return;
    // An earlier one of this number has ended, or the number would not have been free.
    const earlier = this.lineages.get(id);
    if (earlier) earlier.standing = 'ended';
    this.lineages.delete(id);
    this.lineages.set(id, new Lineage(this.system, id, leader, token));
  }

  #leads(member: Member): boolean {
    return this.lineages.get(member.pid)?.leader === member;
  }

  #add(row: ProcessRow): Member {
    const known = this.members.get(row.startToken);
    if (known) return known;
    const notify = (): void => {
      for (const listener of this.exitListeners) listener();
    };
    const member = new Member(this.system, row, this.#options.watch ? notify : undefined);
    this.members.set(row.startToken, member);
    member.hold();
    return member;
  }

  #absorb(trustGroup: boolean, newcomers: Member[]): void {
    const { pass } = this;
    const deadBefore = [...this.members.values()].filter((member) => member.exited);
    this.#present.clear();
    for (const member of this.members.values()) {
      member.observe(pass);
      if (member.present) this.#present.set(member.pid, member);
    }

    try {
      this.#expand(trustGroup, newcomers);
    } finally {
      // Also after a failed probe: `spare` goes by these links, and is asked only once.
      for (const member of newcomers) this.#link(member);
    }
    this.#siblings.update(pass);
    this.unseen.update(pass, this.#present, this.lineages);
    this.#suspectChildren();
    // On Windows a dead parent's handle vouches for its children, and they have now been read.
    if (pass.reading.settled)
      for (const member of deadBefore) if (!this.#leads(member)) member.close();
    this.#skipBystanders();
  }

  #expand(trustGroup: boolean, newcomers: Member[]): void {
    this.#descend([...this.members.values()], newcomers);
    for (const row of this.container?.holds(this.pass) ?? []) {
      const member = this.#admit(row, this.root, newcomers);
      if (member) this.#descend([member], newcomers);
    }
    const doubtful = new Map<ProcessRow, Lineage>();
    // This also visits the lineages of those that it admits.
    for (const lineage of this.lineages.values()) {
      lineage.review(this.pass, trustGroup);
      if (lineage.standing === 'ended') this.lineages.delete(lineage.id);
      else this.#gather(lineage, doubtful, newcomers);
    }
    this.doubtful = new Map([...doubtful].filter(([row]) => !this.members.has(row.startToken)));
  }

  /**
   * A member that is out of sight and cannot be asked may have lost its PID, so those that name it
   * as their parent cannot be admitted. Its own outcome does not answer for them: it may be a root
   * that is to live, or die and leave them behind.
   */
  #suspectChildren(): void {
    if (this.#options.reach === 'group') return;
    for (const parent of this.live().filter(({ keptItsPid }) => !keptItsPid)) {
      for (const row of this.pass.naming(parent.pid)) {
        if (this.members.has(row.startToken) || this.guard.protects(row)) continue;
        if (isChildOf(row, parent.row) && isAlive(row, this.pass.reading))
          this.unseen.suspect(row.pid, parent);
      }
    }
  }

  /** Hangs a newcomer on its parent, or an orphan on its group's leader, whoever led us to it. */
  #link(member: Member): void {
    const { row } = member;
    const parent = this.#present.get(row.ppid);
    const leader = this.lineages.get(row.pgid ?? 0)?.leader;
    if (parent && this.#isChild(row, parent)) member.follow(parent);
    else if (leader && !member.named && member.parent?.pid !== row.ppid) member.follow(leader);
  }

  #isChild(row: ProcessRow, parent: Member): boolean {
    if (!isChildOf(row, parent.row)) return false;
    if (!parent.keptItsPid) return this.system.platform === 'win32' && parent.handle?.held === true;
    // Linux start times never run backwards, so an older child is a link that went stale mid-pass.
    return this.system.platform !== 'linux' || row.startTime >= parent.row.startTime;
  }

  #admit(row: ProcessRow, parent: Member | undefined, newcomers: Member[]): Member | undefined {
    if (this.members.has(row.startToken) || this.guard.protects(row)) return undefined;
    const member = this.#add(row);
    member.parent = parent;
    // It may have died since the pass, which still shows its children.
    if (member.exited) member.present = true;
    else member.observe(this.pass);
    this.#present.set(member.pid, member);
    if (this.#options.reach === 'tree') this.#openLineage(member.pid, member);
    newcomers.push(member);
    return member;
  }

  #descend(queue: Member[], newcomers: Member[]): void {
    if (this.#options.reach === 'group') return;
    for (const parent of queue) {
      for (const row of this.pass.naming(parent.pid)) {
        const child = this.#isChild(row, parent) && this.#admit(row, parent, newcomers);
        if (child) queue.push(child);
      }
    }
  }

  #gather(lineage: Lineage, doubtful: Map<ProcessRow, Lineage>, newcomers: Member[]): void {
    const isInside = (row: ProcessRow): boolean =>
      this.#options.reach === 'group'
        ? row.pgid === lineage.id
        : !this.#siblings.includes(row, lineage, this.pass);
    const unknown = this.pass.carriers(lineage.id).filter((it) => !this.members.has(it.startToken));
    for (const row of unknown.filter(isInside)) {
      if (lineage.accepts(row)) {
        const member = this.#admit(row, lineage.leader, newcomers);
        if (member) this.#descend([member], newcomers);
      } else if (isAlive(row, this.pass.reading)) {
        doubtful.set(row, lineage);
      }
    }
  }

  /** Only a process in one of these could join one of our groups. */
  #sessionsOfGroups(): Set<number | null> {
    const carriers = [...this.lineages.keys()].flatMap((id) => this.pass.carriers(id));
    return new Set(carriers.map(({ sid }) => sid));
  }

  #skipBystanders(): void {
    if (!isComplete(this.pass.reading) || this.doubtful.size > 0) return;
    const sessions = this.#sessionsOfGroups();
    for (const row of this.pass.reading.rows) {
      if (!sessions.has(row.sid) && !this.#present.has(row.pid)) this.#scanner.skip(row);
    }
  }
}
