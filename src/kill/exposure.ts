import type { ProcessRow } from '../core/rows.js';
import type { LedGroup } from '../members/led-group.js';
import type { Member } from '../members/member.js';
import { isEstimate } from '../members/pid-clock.js';
import { isAlive } from '../system/system.js';
import type { Roster } from './roster.js';

// A member younger than this may be the latest of many...
const YOUNG_MS = 250;
// ...so its tree is watched for this long, to see whether another follows.
const WATCH_MS = 20;

/**
 * Decides whom a freeze leaves running. A parent hears when its child stops: a shell then reports
 * the job as stopped and runs its next command, and `su` stops itself. So a member is *exposed* if
 * its parent will go on running, unless that is the caller, a keeper or init, which ignore stops. The
 * children of an exposed member are exposed in turn.
 *
 * An exposed member is left running if what it forks can be found afterwards, by its group or
 * session or by the PID clock. If that fails, a survivor would be worse than a stop that is seen.
 */
export class Exposure {
  readonly #roster: Roster;
  readonly #startedAt: number;
  readonly #exposed = new Set<Member>();
  #mustStop = false;
  #mayBeForking = false;

  constructor(roster: Roster) {
    this.#roster = roster;
    this.#startedAt = roster.membership.system.now();
    this.review();
  }

  /** Decides afresh, as of the last look. */
  review(): void {
    const roster = this.#roster;
    const { membership } = roster;
    this.#exposed.clear();
    for (const member of roster.doomed) {
      const parent = membership.memberAt(member.row.ppid);
      if (this.hasOutsideParent(member) || (parent && this.#exposed.has(parent))) {
        this.#exposed.add(member);
      }
    }

    const exposed = [...this.#exposed].filter((member) => !roster.killed.has(member));
    const { clockBefore, wallTime } = membership.look;
    // Had one of these been born just after our last look, nothing would have led us to it.
    // Stopping the tree helps only if that stops whoever forked them.
    const loose = exposed.filter(
      ({ row, isTarget, parent }) =>
        wallTime - row.startTime < YOUNG_MS &&
        !this.#carriesOurId(row, row.pid) &&
        !isTarget &&
        !(parent && roster.denied.has(parent)),
    );
    this.#mayBeForking = loose.length > 0;
    this.#mustStop ||= loose.some((member) => roster.isLatecomer(member));
    // Without a PID clock we could not even tell that a member outside our groups had forked.
    const isUncovered = ({ row, exited }: Member): boolean => !exited && !this.#carriesOurId(row);
    this.#mustStop ||= isEstimate(clockBefore) && exposed.some(isUncovered);
  }

  hasOutsideParent({ row: { ppid }, isTarget }: Member): boolean {
    const roster = this.#roster;
    const { system, container } = roster.membership;
    const parent = roster.membership.memberAt(ppid);
    if (parent && roster.isDoomed(parent)) return roster.denied.has(parent);
    // Init has only adopted it, unless it is a target, which may be the job of a shell that is PID 1.
    if (ppid === system.rules.initPid) return isTarget;
    return ppid !== system.pid && ppid !== container?.keeperPid;
  }

  leavesRunning(member: Member): boolean {
    return !this.#mustStop && this.#exposed.has(member);
  }

  leavesGroupRunning(group: LedGroup): boolean {
    return this.#roster.seenIn(group).some((member) => this.leavesRunning(member));
  }

  /** Whether it is too soon to say that those left running are not forking. */
  isUndecided(): boolean {
    const watchedMs = this.#roster.membership.system.now() - this.#startedAt;
    return !this.#mustStop && this.#mayBeForking && watchedMs < WATCH_MS;
  }

  /** Those that ran on after the last look, and whose children no group or session would lead to. */
  uncovered(): Member[] {
    const { reading } = this.#roster.membership.look;
    const couldFork = ({ row, isInSight }: Member): boolean => isInSight && isAlive(row, reading);
    return [...this.#exposed].filter(
      (member) =>
        this.leavesRunning(member) && couldFork(member) && !this.#carriesOurId(member.row),
    );
  }

  /** Whether it is in a group or session of ours, other than one with the id `except`. */
  #carriesOurId({ pgid, sid }: ProcessRow, except?: number): boolean {
    return [pgid, sid].some((id) => id !== except && this.#roster.membership.group(id));
  }
}
