import type { ProcessRow } from '../core/rows.js';
import type { System } from '../system/system.js';
import type { Lineage } from './lineage.js';
import type { Pass } from './scanner.js';

/**
 * Tells pipeline siblings from orphans. In `node app | tee log` the shell puts tee in node's group,
 * but tee is no part of node's tree.
 */
export class Siblings {
  readonly #system: System;
  /** Remembered, as a sibling looks like any orphan once its shell has exited. */
  #known = new Set<string>();
  #found = new Set<string>();

  constructor(system: System) {
    this.#system = system;
  }

  /** For a non-member that carries the lineage's id, and so whose parent is no member so far. */
  includes(row: ProcessRow, lineage: Lineage, pass: Pass): boolean {
    if (row.sid === lineage.id) return false;
    const isSibling = this.#known.has(row.startToken) || this.#hasShell(row, lineage, pass);
    if (isSibling) this.#found.add(row.startToken);
    return isSibling;
  }

  /** Call at the end of each pass. */
  remember(): void {
    this.#known = this.#found;
    this.#found = new Set();
  }

  #hasShell(row: ProcessRow, lineage: Lineage, pass: Pass): boolean {
    const startedLeader = row.ppid === lineage.leader?.row.ppid;
    // In a container init may share the session, and it adopts every orphan.
    if (row.ppid === 0 || row.sid === null || (row.ppid === 1 && !startedLeader)) return false;
    const parent =
      pass.get(row.ppid) ?? this.#system.read({ scope: 'pids', pids: [row.ppid] }).rows[0];
    if (!parent) return pass.withholds && startedLeader && row.ppid !== 1;
    return !parent.zombie && parent.sid === row.sid;
  }
}
