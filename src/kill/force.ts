import type { LedGroup } from '../members/led-group.js';
import type { Member } from '../members/member.js';
import { Freeze } from './freeze.js';
import type { Roster } from './roster.js';

/** Sends SIGKILL to the doomed, and again whenever a look finds more of them. */
export class Force {
  readonly #roster: Roster;
  /** The suspects that our groups and our container have already been killed for. */
  readonly #triedSuspects = new Set<number>();
  #doomedAtLastTry = 0;

  constructor(roster: Roster) {
    this.#roster = roster;
  }

  begin(): void {
    const roster = this.#roster;
    roster.denied.clear(); // its user may have changed since the polite signal
    if (roster.live().length > 0 || roster.unverifiable().length > 0) this.#killAll();
  }

  /**
   * Sends SIGKILL to those that looks have found since the last round. Returns Infinity as the time
   * of its next action, since only a look can bring more.
   */
  killNewcomers(): number {
    const { doomed, killed, denied } = this.#roster;
    const [live, suspects] = [this.#roster.live(), this.#roster.unverifiable()];
    const isDue =
      live.some((member) => !killed.has(member) && !denied.has(member)) ||
      suspects.some((pid) => !this.#triedSuspects.has(pid));
    // If no member is known to live, yet new ones keep turning up dead or a probe finds someone,
    // then a chain of processes is forking and exiting faster than we can read.
    const hasSignOfLife = doomed.length > this.#doomedAtLastTry || this.#roster.hasMissedSomeone();
    const isElusive = live.length + suspects.length === 0 && hasSignOfLife;
    // The container goes first: a freeze would wait in vain for a process that only the container
    // can see.
    if (isElusive) this.#roster.killContainer();
    if (isDue || isElusive) this.#killAll();
    return Number.POSITIVE_INFINITY;
  }

  #killAll(): void {
    const roster = this.#roster;
    for (const pid of roster.unverifiable()) this.#triedSuspects.add(pid);
    if (roster.membership.system.rules.hasPoliteSignal) {
      Freeze.during(roster, (freeze) => this.#killFrozen(freeze));
    } else {
      // Nothing can be stopped, so parents go first, before they start more.
      for (const member of this.#victims()) roster.signal(member, 'SIGKILL');
    }
    roster.killContainer();
    this.#doomedAtLastTry = roster.doomed.length;
  }

  #victims(): Member[] {
    return this.#roster.live().filter((member) => !this.#roster.killed.has(member));
  }

  /**
   * Those left running go first, parents before children: a shell that outlives its child starts
   * its next command. The stopped go children first: a parent's death can orphan a stopped group,
   * which the kernel then continues.
   */
  #killFrozen(freeze: Freeze): void {
    const roster = this.#roster;
    const victims = this.#victims();
    const running = victims.filter((member) => freeze.leavesRunning(member));
    const stopped = victims.filter((member) => !freeze.leavesRunning(member)).reverse();

    // Each group is signalled just before the last of its stopped members, or if it has none before
    // the first of its running ones. That member is still alive and holds the group's id, so the id
    // cannot have been reused.
    const groups = new Map<number | null, LedGroup>(freeze.groups().map((it) => [it.id, it]));
    const holders = new Map<number | null, Member>();
    for (const member of [...running.toReversed(), ...stopped]) {
      if (member.isInSight) holders.set(member.row.pgid, member);
    }

    for (const [id, group] of groups) if (!holders.has(id)) freeze.killGroup(group);
    for (const member of [...running, ...stopped]) {
      const group = holders.get(member.row.pgid) === member && groups.get(member.row.pgid);
      if (group) freeze.killGroup(group);
      // Each gets a signal of its own too: a group's answer hides those that it could not reach.
      roster.signal(member, 'SIGKILL');
    }
  }
}
