import type { ProcessRow } from '../core/rows.js';
import { isComplete, type System, type Unreadable } from '../system/system.js';
import type { Lineage } from './lineage.js';
import type { Pass } from './scanner.js';

/**
 * Tells pipeline siblings from orphans. In `node app | tee log` the shell puts tee in node's group,
 * but tee is no part of node's tree.
 */
export class Siblings {
  readonly #system: System;
  /** Remembered, as a sibling looks like any orphan once its shell has exited. */
  readonly #known = new Map<number, string>();

  constructor(system: System) {
    this.#system = system;
  }

  /** For a non-member that carries the lineage's id, and so whose parent is no member so far. */
  includes(row: ProcessRow, lineage: Lineage, pass: Pass): boolean {
    // macOS gives the dying no session, but it is that of anyone else in the group.
    const sid = row.sid ?? pass.carriers(lineage.id).find((it) => it.sid !== null)?.sid;
    if (sid === lineage.id) return false;
    if (sid === undefined || this.#known.get(row.pid) === row.startToken) return true;
    // In a container init may share the session, and it adopts every orphan.
    const isAdopted = row.ppid === 1 && !lineage.mayBeJobOfInit;
    const parent = row.ppid === 0 || isAdopted ? undefined : this.#findLiving(row.ppid, pass);
    if (parent?.sid !== sid) return false;
    // A parent in the group may be a member that we cannot see, or cannot yet prove.
    if (parent.pgid !== lineage.id || this.#known.has(parent.pid))
      this.#known.set(row.pid, row.startToken);
    return true;
  }

  /** Forgets those that a pass proves gone. */
  update(pass: Pass): void {
    if (!isComplete(pass.reading)) return;
    for (const pid of this.#known.keys()) if (!pass.get(pid)) this.#known.delete(pid);
  }

  /** The pass may have skipped it, or not been shown it: even then its session is no secret. */
  #findLiving(pid: number, pass: Pass): ProcessRow | Unreadable | undefined {
    const reading = pass.get(pid) ? undefined : this.#system.read({ scope: 'pids', pids: [pid] });
    const row = pass.get(pid) ?? reading?.rows[0];
    if (row) return row.zombie ? undefined : row;
    return reading?.unreadable.find(({ exited }) => !exited);
  }
}
