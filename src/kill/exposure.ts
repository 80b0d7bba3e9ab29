import type { ProcessRow } from '../core/rows.js';
import type { LedGroup } from '../members/led-group.js';
import type { Member } from '../members/member.js';
import type { Roster } from './roster.js';

/**
 * Whether `child` looks like a job of `shell`. Stopping the shell first would not hide the job's
 * stop: signals take effect late, and the shell may collect that stop before it stops itself.
 */
function isJobOf(child: ProcessRow, shell: ProcessRow): boolean {
  return child.sid === shell.sid && child.pgid !== shell.pgid;
}

/**
 * Decides whom a freeze leaves running. A parent hears when its child stops, and a shell with job
 * control then reports the job as stopped and runs its next command. So a member is left running if
 * its parent would see the stop, provided that its last children can be found afterwards: by a group
 * or session of ours or, in someone else's job, by its mark.
 *
 * Any other member is stopped, whoever sees it, since a survivor would be worse. Its parent is mostly
 * a script, which does not mind, or a wrapper that stops in turn, which `Wrappers` undoes.
 */
export class Exposure {
  readonly #roster: Roster;
  readonly #running = new Set<Member>();
  /**
   * Whether each member bore a mark and was asleep when first checked. It was then in no fork, so
   * every child that we have not seen will bear the mark.
   */
  readonly #marksAllChildren = new Map<Member, boolean>();

  constructor(roster: Roster) {
    this.#roster = roster;
    this.review();
  }

  /** Decides again whom to leave running, from the last look. */
  review(): void {
    const { doomed, membership } = this.#roster;
    this.#running.clear();
    for (const member of doomed) {
      const parent = membership.memberAt(member.row.ppid);
      const isWatched =
        this.hasOutsideParent(member) ||
        (parent && (this.#running.has(parent) || isJobOf(member.row, parent.row)));
      if (isWatched && this.#mayRunOn(member)) this.#running.add(member);
    }
  }

  /**
   * Whether the member's parent will keep running, and may react to the member's stop. The caller,
   * a keeper and init ignore the stop of a child, and do not count.
   */
  hasOutsideParent({ row: { ppid }, isTarget }: Member): boolean {
    const roster = this.#roster;
    const { system, container } = roster.membership;
    const parent = roster.membership.memberAt(ppid);
    if (parent && roster.isDoomed(parent)) return roster.denied.has(parent);
    if (ppid === system.pid) return false;
    // A child of PID 1 is usually an orphan. But a target may be the job of a shell that runs as
    // PID 1.
    return ppid === system.rules.initPid ? isTarget : ppid !== container?.keeperPid;
  }

  /** Whether the children that the member forks while it is left running could still be found. */
  #mayRunOn(member: Member): boolean {
    const { membership } = this.#roster;
    const { pgid, sid } = member.row;
    if (membership.group(pgid) || membership.group(sid)) return true;
    if (pgid === sid || pgid === null || membership.guard?.isCallers(pgid)) return false;
    // A fork that was under way when we marked it gives a child without the mark.
    const marksAllChildren =
      this.#marksAllChildren.get(member) ??
      (membership.system.rules.canMark &&
        membership.traces?.sourceOf(member) !== undefined &&
        membership.system.isAsleep(member.pid));
    this.#marksAllChildren.set(member, marksAllChildren);
    return marksAllChildren;
  }

  leavesRunning(member: Member): boolean {
    return this.#running.has(member);
  }

  leavesGroupRunning(group: LedGroup): boolean {
    return this.#roster.seenIn(group).some((member) => this.leavesRunning(member));
  }
}
