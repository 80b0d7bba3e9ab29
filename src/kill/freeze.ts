import { attempt } from '../core/attempt.js';
import type { LedGroup } from '../members/led-group.js';
import type { Member } from '../members/member.js';
import { isEstimate } from '../members/pid-clock.js';
import { Exposure } from './exposure.js';
import type { Roster } from './roster.js';
import { Wrappers } from './wrappers.js';

const MOST_ROUNDS = 64;
// A process in an uninterruptible wait, such as the parent of a stopped vfork, never stops.
const STRAGGLER_MS = 100;
const FIRST_PAUSE_MS = 0.1;
const QUICK_TRIES = 4;
const THAW_ATTEMPTS = 8;

/**
 * Stops a tree, so that it cannot fork between the last look and the signal that follows. It blocks
 * from start to thaw, and holds back the signals that would end the program: the program must get
 * no chance to exit and leave a process stopped.
 */
export class Freeze {
  readonly #roster: Roster;
  readonly #exposure: Exposure;
  readonly #wrappers: Wrappers;
  readonly #stopped = new Set<Member>();
  readonly #stoppedGroups = new Set<LedGroup>();
  /**
   * True if this freeze's last look succeeded, so that the proofs that groups are ours are current.
   */
  #isFresh = false;

  private constructor(roster: Roster) {
    this.#roster = roster;
    this.#exposure = new Exposure(roster);
    this.#wrappers = new Wrappers(roster.membership);
  }

  /** Runs `action` on the frozen tree. Whatever happens, nothing is left stopped. */
  static during<T>(roster: Roster, action: (freeze: Freeze) => T): T {
    const freeze = new Freeze(roster);
    const releaseInterrupts = roster.membership.system.holdInterrupts();
    try {
      freeze.#stopAll();
      return action(freeze);
    } finally {
      try {
        freeze.#thawAll();
        freeze.#wrappers.continueStopped();
      } finally {
        releaseInterrupts();
      }
    }
  }

  /**
   * Whether the member is left running, because a process outside the tree would notice its stop.
   */
  leavesRunning(member: Member): boolean {
    return this.#exposure.leavesRunning(member) && !this.#stopped.has(member);
  }

  /** The groups to signal as groups: those that are stopped, and those whose members still fork. */
  groups(): LedGroup[] {
    if (!this.#isFresh) return [];
    const isNeeded = (group: LedGroup): boolean =>
      this.#stoppedGroups.has(group) || this.#exposure.leavesGroupRunning(group);
    return this.#roster.groups().filter(isNeeded);
  }

  killGroup(group: LedGroup): void {
    if (this.#roster.signalGroup(group, 'SIGKILL') === 'sent') this.#forget(group);
  }

  /** Continues one member ahead of the rest. False if it is not this freeze that has stopped it. */
  thaw(member: Member): boolean {
    if (!this.#stopped.has(member)) return false;
    if (!this.#roster.killed.has(member) && member.signal('SIGCONT') === 'failed') return true;
    this.#stopped.delete(member);
    member.isStopped = false;
    member.handle?.setFrozen('process', false);
    return true;
  }

  #stopAll(): void {
    const roster = this.#roster;
    const { system } = roster.membership;
    let lastNewsAt = system.now();
    let [wasStill, hasMoved, hasGrown] = [false, false, false];
    let pauseMs = FIRST_PAUSE_MS;
    for (let round = 0, quietRounds = 0; round < MOST_ROUNDS; round++) {
      const stoppedBefore = this.#stopped.size;
      for (const member of roster.live()) this.#stop(member);
      if (round === 0 && this.#hasStoppedAsSeen()) return;
      // `STRAGGLER_MS` counts from the last SIGSTOP, however long we were held up before sending
      // it.
      if (this.#stopped.size > stoppedBefore) lastNewsAt = system.now();
      const leftRunning = roster.live().filter((member) => this.leavesRunning(member));
      // A group may be signalled as one only after a search that can have missed nobody in it.
      const newcomers = roster.lookAgain(hasMoved || hasGrown || roster.membership.look.withholds);
      hasGrown ||= (newcomers?.length ?? 0) > 0;
      this.#isFresh = newcomers !== undefined;
      this.#exposure.review();
      // One that was left running has to be stopped after all if the parent that watched it has gone.
      const hasNews = [...leftRunning, ...(newcomers ?? [])].some((it) => !this.leavesRunning(it));
      const isMoving = hasNews || (this.#isFresh && roster.hasMissedSomeone());
      hasMoved ||= isMoving;
      // Only a group signal is atomic against fork, and only it reaches hidden members.
      const needsGroups = this.#isFresh && (hasMoved || roster.membership.look.withholds);
      const hasStoppedGroup = needsGroups && this.#stopGroups();

      const isStill = this.#isFresh && !isMoving && !hasStoppedGroup && this.#isStill();
      // A member can fork after a look has listed the processes, and stop before the look reads its
      // state. The look then shows it stopped, and lacks its child. Only a second look, or the PID
      // clock, rules that out.
      if (isStill && (wasStill || !roster.mayHaveGrown())) return;
      wasStill = isStill;
      if (hasNews || hasStoppedGroup) {
        lastNewsAt = system.now();
        quietRounds = 0;
      } else if (!isStill) {
        if (++quietRounds > 2 && system.now() - lastNewsAt > STRAGGLER_MS) return;
        system.block(pauseMs);
        pauseMs = Math.min(pauseMs * 2, 10);
      }
    }
  }

  /**
   * The usual case needs no look: all have stopped, and the PID clock shows that none has forked
   * since the last one.
   */
  #hasStoppedAsSeen(): boolean {
    const roster = this.#roster;
    const { system, look } = roster.membership;
    let moving = roster.live();
    if (isEstimate(look.clockBefore) || roster.hasMissedSomeone()) return false;
    if (!moving.every((member) => this.#stopped.has(member))) return false;
    for (let tries = 0; moving.length > 0; tries++) {
      if (tries === QUICK_TRIES) return false;
      if (tries > 0) system.block(FIRST_PAUSE_MS);
      const pids = moving.map(({ pid }) => pid);
      const { value: reading } = attempt(() => system.read({ scope: 'pids', pids, forTree: true }));
      const rows = reading?.rows.filter(({ pid }) => reading.stopped.has(pid));
      const tokens = new Set(rows?.map(({ startToken }) => startToken));
      for (const member of moving) {
        member.isStopped = tokens.has(member.row.startToken);
        if (member.isStopped) member.heeded = reading?.heeded.get(member.pid);
      }
      moving = moving.filter(({ isStopped }) => !isStopped);
    }
    return !roster.mayHaveGrown();
  }

  #isBeyondStopping(member: Member): boolean {
    const { killed, denied } = this.#roster;
    return killed.has(member) || denied.has(member) || this.leavesRunning(member);
  }

  #isStill(): boolean {
    const isAtRest = (member: Member): boolean =>
      member.isStopped || !member.isInSight || this.#isBeyondStopping(member);
    return this.#roster.live().every(isAtRest);
  }

  #stop(member: Member): void {
    if (this.#isBeyondStopping(member)) return;
    // A member that we stopped and that runs again gets another SIGSTOP: a member that was still
    // running may have continued it.
    if (member.isStopped && this.#stopped.has(member)) return;
    member.hold();
    if (!member.handle) return;
    this.#noteWrappers(member);
    member.handle.setFrozen('process', true);
    const delivery = this.#roster.signal(member, 'SIGSTOP');
    if (delivery === 'sent') this.#stopped.add(member);
    else member.handle.setFrozen('process', this.#stopped.has(member));
    // This member will keep running, and would see its children stop, so decide about them again.
    if (delivery === 'denied') this.#exposure.review();
  }

  #noteWrappers(member: Member): void {
    if (this.#exposure.hasOutsideParent(member)) this.#wrappers.noteAncestorsOf(member);
  }

  /** True if it stopped a group that it had not stopped before. */
  #stopGroups(): boolean {
    const roster = this.#roster;
    const { look } = roster.membership;
    const before = this.#stoppedGroups.size;
    const groups = roster.groups().filter((group) => {
      const mayExist = !group.leader?.isInSight || look.rowsCarrying(group.id).length > 0;
      return (
        mayExist && !this.#stoppedGroups.has(group) && !this.#exposure.leavesGroupRunning(group)
      );
    });
    // Any member may have moved into one of these groups without our seeing it.
    if (groups.length > 0) for (const member of roster.live()) this.#noteWrappers(member);
    for (const group of groups) {
      const handle = group.leader?.handle;
      handle?.setFrozen('group', true);
      if (roster.signalGroup(group, 'SIGSTOP') === 'sent') this.#stoppedGroups.add(group);
      else handle?.setFrozen('group', false);
    }
    return this.#stoppedGroups.size > before;
  }

  #forget(group: LedGroup): void {
    this.#stoppedGroups.delete(group);
    group.leader?.handle?.setFrozen('group', false);
  }

  #thawAll(): void {
    const roster = this.#roster;
    for (let tries = 0; tries < THAW_ATTEMPTS; tries++) {
      // Continue even a group that has ended. If it ended before our SIGSTOP and a stranger took
      // its id, then it is the stranger's group that we stopped.
      for (const group of this.#stoppedGroups) {
        if (roster.signalGroup(group, 'SIGCONT')) this.#forget(group);
      }
      for (const member of [...this.#stopped].reverse()) this.thaw(member);
    }
  }
}
