import type { ProcessRow } from '../core/rows.js';
import type { LedGroup } from '../members/led-group.js';
import type { Member } from '../members/member.js';
import type { Roster } from './roster.js';

/** Even a shell that we stop first may collect its job's stop on the way to its own. */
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
  /** Whether each was found asleep with its mark, so that every child it has yet to show bears that. */
  readonly #isSealed = new Map<Member, boolean>();

  constructor(roster: Roster) {
    this.#roster = roster;
    this.review();
  }

  /** Decides afresh, as of the last look. */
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

  /** The caller, a keeper and init ignore the stop of a child, and do not count. */
  hasOutsideParent({ row: { ppid }, isTarget }: Member): boolean {
    const roster = this.#roster;
    const { system, container } = roster.membership;
    const parent = roster.membership.memberAt(ppid);
    if (parent && roster.isDoomed(parent)) return roster.denied.has(parent);
    if (ppid === system.pid) return false;
    // Init has only adopted it, unless it is a target, which may be the job of a shell that is PID 1.
    return ppid === system.rules.initPid ? isTarget : ppid !== container?.keeperPid;
  }

  #mayRunOn(member: Member): boolean {
    const { membership } = this.#roster;
    const { pgid, sid } = member.row;
    if (membership.group(pgid) || membership.group(sid)) return true;
    if (pgid === sid || pgid === null || membership.guard?.isCallers(pgid)) return false;
    // A fork that was under way when we marked it gives a child without the mark.
    const isSealed =
      this.#isSealed.get(member) ??
      (membership.system.rules.canMark &&
        membership.traces?.sourceOf(member) !== undefined &&
        membership.system.isAsleep(member.pid));
    this.#isSealed.set(member, isSealed);
    return isSealed;
  }

  leavesRunning(member: Member): boolean {
    return this.#running.has(member);
  }

  leavesGroupRunning(group: LedGroup): boolean {
    return this.#roster.seenIn(group).some((member) => this.leavesRunning(member));
  }
}
