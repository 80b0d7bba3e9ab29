import type { ProcessRow } from '../core/rows.js';
import { hasTakenParentsPid } from '../system/rules.js';
import { isComplete, type System, type Unreadable } from '../system/system.js';
import type { LedGroup } from './led-group.js';
import type { Look } from './look.js';

/**
 * Tells pipeline siblings from orphans. In `node app | tee log` the shell puts tee in node's group,
 * but tee is no part of node's tree.
 */
export class Siblings {
  readonly #system: System;
  /**
   * The tokens of the known siblings, by PID. They are remembered because a sibling looks like an
   * orphan once its shell exits.
   */
  readonly #known = new Map<number, string>();

  constructor(system: System) {
    this.#system = system;
  }

  /**
   * Whether a process that carries the group's id, and whose parent is not a member so far, must be
   * left alone as a sibling.
   */
  isSibling(row: ProcessRow, group: LedGroup, look: Look): boolean {
    // macOS shows no session for a process that is exiting, but a group lies within one session.
    const sid = row.sid ?? look.rowsCarrying(group.id).find((it) => it.sid !== null)?.sid;
    if (sid === group.id) return false;
    if (sid === undefined || this.#known.get(row.pid) === row.startToken) return true;
    if (row.ppid === 0 || this.#isAdopted(row, group, look)) return false;
    const parent = this.#livingParentOf(row, look);
    // A parent that the look lacks may have died or left the session since. So this is an orphan of
    // our group only if it is still there.
    if (parent?.sid !== sid) return !look.row(row.ppid) && !this.#isStillInGroup(row);
    // A parent inside the group may yet prove to be a member, so that verdict is not remembered.
    if (parent.pgid !== group.id || this.#known.has(parent.pid)) {
      this.#known.set(row.pid, row.startToken);
    }
    return true;
  }

  /** Forgets those that a complete look no longer shows. */
  update(look: Look): void {
    if (!isComplete(look.reading)) return;
    for (const pid of this.#known.keys()) if (!look.row(pid)) this.#known.delete(pid);
  }

  /**
   * Whether the process's parent has only adopted it. An orphan goes to init or to a subreaper
   * among its ancestors, and those may share its session, as a shell does. The leader's own parent
   * may be a subreaper too, but the system does not say, so it is taken for the shell. The caller
   * is never taken for one.
   */
  #isAdopted(orphan: ProcessRow, group: LedGroup, look: Look): boolean {
    const [{ ppid: pid }, { leader, shellPid }] = [orphan, group];
    const system = this.#system;
    const isInit = pid === system.rules.initPid;
    if (isInit) return pid === system.pid || pid !== shellPid;
    if (!system.adoption() || group.isYoungerThan(orphan)) return false;
    if (pid === system.pid) return system.adoption()?.isSubreaper() === true;
    if (pid === shellPid) return false;
    let top = leader;
    while (top?.parent) top = top.parent;
    const line = new Set<number>();
    for (let row = top?.row; row && row.ppid > 0 && !line.has(row.ppid); ) {
      line.add(row.ppid);
      const parent = this.#livingParentOf(row, look);
      if (parent?.pid === pid) return true;
      row = parent && Object.hasOwn(parent, 'startToken') ? (parent as ProcessRow) : undefined;
    }
    return false;
  }

  /**
   * The live parent, read afresh if the look lacks it. For a hidden parent this is an `Unreadable`,
   * which still has its session.
   */
  #livingParentOf(child: ProcessRow, look: Look): ProcessRow | Unreadable | undefined {
    const pid = child.ppid;
    const reading = look.row(pid) ? undefined : this.#system.read({ scope: 'pids', pids: [pid] });
    const row = look.row(pid) ?? reading?.rows[0];
    if (!row) return reading?.unreadable.find(({ exited }) => !exited);
    return row.zombie || hasTakenParentsPid(this.#system.rules, row, child) ? undefined : row;
  }

  #isStillInGroup({ pid, pgid }: ProcessRow): boolean {
    return this.#system.read({ scope: 'pids', pids: [pid] }).rows.some((now) => now.pgid === pgid);
  }
}
