import type { Lineage } from './lineage.js';
import type { Member } from './member.js';
import type { Roster } from './roster.js';

const MAX_ROUNDS = 64;
// A process in an uninterruptible wait, such as the parent of a stopped vfork, never stops.
const STRAGGLER_MS = 100;
const THAW_ATTEMPTS = 8;

/**
 * Stops a tree, so that it cannot fork between the last pass and the signal that follows. It
 * blocks from start to thaw: the program must get no chance to exit and leave a process stopped.
 */
export class Freeze {
  readonly #roster: Roster;
  readonly #stopped = new Set<Member>();
  readonly #groups = new Set<Lineage>();
  /** Whether the standing of groups is that of a pass made just now. */
  #fresh = false;

  private constructor(roster: Roster) {
    this.#roster = roster;
  }

  /** Runs `action` on the frozen tree. Whatever happens, nothing is left stopped. */
  static during<T>(roster: Roster, action: (freeze: Freeze) => T): T {
    const freeze = new Freeze(roster);
    try {
      freeze.#stopAll();
      return action(freeze);
    } finally {
      freeze.#thaw();
    }
  }

  /**
   * Children first: a parent's death can orphan a stopped group, which the kernel then continues.
   */
  killAll(): void {
    const roster = this.#roster;
    const { killed } = roster;
    const owned = this.#fresh ? roster.ownedGroups(this.#groups) : [];
    const groups = new Map<number | null, Lineage>(owned.map((lineage) => [lineage.id, lineage]));
    const victims = roster
      .live()
      .filter((member) => !killed.has(member))
      .reverse();
    const eldest = new Map<number | null, Member>();
    for (const member of victims) if (member.present) eldest.set(member.row.pgid, member);

    for (const [id, lineage] of groups) if (!eldest.has(id)) this.#killGroup(lineage);
    for (const member of victims) {
      // A group goes with its last member, which still holds the number. Each gets a signal of its
      // own too, as the group's answer hides those that it could not reach.
      const lineage = eldest.get(member.row.pgid) === member && groups.get(member.row.pgid);
      const wentWithGroup = lineage && this.#killGroup(lineage);
      if (roster.signal(member, 'SIGKILL') === 'gone' && wentWithGroup) killed.add(member);
    }
  }

  #killGroup(lineage: Lineage): boolean {
    const wasSent = this.#roster.signalGroup(lineage, 'SIGKILL') === 'sent';
    if (wasSent) this.#release(lineage);
    return wasSent;
  }

  #stopAll(): void {
    const roster = this.#roster;
    const { system } = roster.membership;
    let lastNewsAt = system.now();
    let wasStill = false;
    let pauseMs = 0.1;
    for (let round = 0, quietRounds = 0; round < MAX_ROUNDS; round++) {
      for (const member of roster.live()) this.#stop(member);
      const result = roster.rescan();
      this.#fresh = result !== 'failed';
      const { pass } = roster.membership;
      const isMoving = result === 'news' || (this.#fresh && !roster.isConclusive());
      // Only a group signal is atomic against fork, and only it reaches hidden members.
      const stoppedGroup = this.#fresh && (isMoving || pass.withholds) && this.#stopGroups();

      const isStill = this.#fresh && !isMoving && !stoppedGroup && this.#allHaveStopped();
      // Twice, as a process may have forked between the listing and the reading of its state.
      if (isStill && wasStill) return;
      wasStill = isStill;
      if (result === 'news' || stoppedGroup) {
        lastNewsAt = system.now();
        quietRounds = 0;
      } else if (!isStill) {
        if (++quietRounds > 2 && system.now() - lastNewsAt > STRAGGLER_MS) return;
        system.block(pauseMs);
        pauseMs = Math.min(pauseMs * 2, 10);
      }
    }
  }

  #allHaveStopped(): boolean {
    const { killed, denied } = this.#roster;
    return this.#roster
      .live()
      .every(
        (member) => member.stopped || !member.present || killed.has(member) || denied.has(member),
      );
  }

  #stop(member: Member): void {
    const { killed, denied } = this.#roster;
    if (killed.has(member) || denied.has(member)) return;
    // One that runs gets it again: a member that was not yet stopped may have continued it.
    if (member.stopped && this.#stopped.has(member)) return;
    member.hold();
    if (!member.handle) return;
    member.handle.setFrozen('process', true);
    if (this.#roster.signal(member, 'SIGSTOP') === 'sent') this.#stopped.add(member);
    else member.handle.setFrozen('process', this.#stopped.has(member));
  }

  /** True if it stopped a group that it had not stopped before. */
  #stopGroups(): boolean {
    const before = this.#groups.size;
    const { lineages, pass } = this.#roster.membership;
    for (const lineage of this.#roster.ownedGroups(lineages.values())) {
      const { leader, id } = lineage;
      const mayExist = !leader?.present || pass.carriers(id).length > 0;
      if (!mayExist || this.#groups.has(lineage)) continue;
      leader?.handle?.setFrozen('group', true);
      if (this.#roster.signalGroup(lineage, 'SIGSTOP') === 'sent') this.#groups.add(lineage);
      else leader?.handle?.setFrozen('group', false);
    }
    return this.#groups.size > before;
  }

  #release(lineage: Lineage): void {
    this.#groups.delete(lineage);
    lineage.leader?.handle?.setFrozen('group', false);
  }

  #thaw(): void {
    const roster = this.#roster;
    for (let attempt = 0; attempt < THAW_ATTEMPTS; attempt++) {
      // Even one that has ended: if it had done so before the SIGSTOP, that reached its successor.
      for (const lineage of this.#groups) {
        if (roster.signalGroup(lineage, 'SIGCONT')) this.#release(lineage);
      }
      for (const member of [...this.#stopped].reverse()) {
        if (!roster.killed.has(member) && member.signal('SIGCONT') === 'failed') continue;
        this.#stopped.delete(member);
        member.stopped = false;
        member.handle?.setFrozen('process', false);
      }
    }
  }
}
