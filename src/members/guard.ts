import { ProcessTableError, unsafeTarget } from '../core/errors.js';
import { isChildOf, type ProcessRow } from '../core/rows.js';
import type { System } from '../system/system.js';
import type { Look } from './look.js';

/** Knows whom no kill may ever signal: init, the caller, its ancestors, and its group as a group. */
export class Guard {
  readonly #caller: ProcessRow;
  readonly #initPid: number;
  /** The tokens of the caller and its ancestors, by PID; undefined for one that cannot be read. */
  readonly #line = new Map<number, string | undefined>();

  constructor({ pid, rules }: System, look: Look) {
    const caller = look.row(pid);
    if (!caller) {
      const message = 'The calling process is missing from the process table';
      throw new ProcessTableError(message, { code: 'ESRCH' });
    }
    this.#caller = caller;
    this.#initPid = rules.initPid;
    for (let row: ProcessRow | undefined = caller; row && !this.#line.has(row.pid); ) {
      this.#line.set(row.pid, row.startToken);
      const parent = look.row(row.ppid);
      if (!parent && !rules.keepsStaleParentIds) this.#line.set(row.ppid, undefined);
      row = parent && isChildOf(row, parent) ? parent : undefined;
    }
  }

  protects(row: ProcessRow): boolean {
    return row.pid === this.#initPid || this.#line.get(row.pid) === row.startToken;
  }

  /** Whether the caller's own group or session has this id. */
  isCallers(id: number): boolean {
    return id === this.#caller.pgid || id === this.#caller.sid;
  }

  /**
   * Throws if a live target is init, an ancestor of the caller, or with `includeRoot` the caller
   * itself.
   */
  checkRoot(pid: number, includeRoot: boolean): void {
    if (pid === this.#caller.pid) {
      if (!includeRoot) return;
      throw unsafeTarget(pid, 'it is the caller. To kill its descendants, pass includeRoot: false');
    }
    if (pid === this.#initPid) throw unsafeTarget(pid, 'the system depends on it');
    if (this.#line.has(pid)) throw unsafeTarget(pid, 'it is an ancestor of the caller');
  }

  /**
   * Throws if `pid`, an unreadable process in the tree, is an ancestor of the caller. We know those
   * only up to the first that cannot be read. If that one turns up in the tree, then the member
   * `via` that led to it is an ancestor too.
   */
  checkUnreadable(pid: number, via: number): void {
    if (this.#line.has(pid)) throw unsafeTarget(via, 'its tree holds an ancestor of the caller');
  }

  checkGroup(pgid: number, look: Look): void {
    if (pgid === this.#caller.pgid) throw unsafeTarget(pgid, "its group is the caller's own");
    if (look.rowsInGroup(pgid).some((row) => this.protects(row))) {
      throw unsafeTarget(pgid, 'its group holds init or an ancestor of the caller');
    }
  }
}
