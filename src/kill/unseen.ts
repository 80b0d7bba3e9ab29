import type { System, Unreadable } from '../system/system.js';
import type { Lineage } from './lineage.js';
import type { Member } from './member.js';
import type { Pass } from './scanner.js';

/**
 * The live processes that belong to a tree but cannot be read, as under `hidepid`, or whose parent
 * cannot. They cannot be verified, so they get no signal of their own, and a kill fails while they
 * live.
 */
export class Unseen {
  /** By PID, with the member that led to each. */
  readonly processes = new Map<number, Member | undefined>();
  readonly #system: System;
  readonly #reach: 'tree' | 'group';

  constructor(system: System, reach: 'tree' | 'group') {
    this.#system = system;
    this.#reach = reach;
  }

  /** Follows a pass. `present` are the members that it showed, by PID. */
  update(pass: Pass, present: Map<number, Member>, lineages: Map<number, Lineage>): void {
    this.#dropResolved(present);
    for (const entry of pass.reading.unreadable) {
      const session = this.#reach === 'tree' ? lineages.get(entry.sid ?? 0) : undefined;
      const lineage = lineages.get(entry.pgid ?? 0) ?? session;
      if (lineage) this.#add(entry, lineage.leader);
    }
    if (pass.withholds && this.#reach === 'tree') this.#findChildren(present);
  }

  /** Holds a process against the kill until it is dead, or proves to be a member. */
  suspect(pid: number, via: Member | undefined): void {
    if (!this.processes.has(pid)) this.processes.set(pid, via);
  }

  /** Whether all that answers to a probe of the group is accounted for. This may be slow. */
  accountsFor(lineage: Lineage, pass: Pass): boolean {
    const seen = pass.carriers(lineage.id);
    if (!pass.withholds) return seen.length > 0 || lineage.signal(0) === 'gone';
    if (lineage.signal(0) === 'gone') return true;

    const group = this.#system.read({ scope: 'group', pids: [lineage.id] });
    const entries = group.unreadable.filter(({ pgid }) => pgid === lineage.id);
    for (const entry of entries) this.#add(entry, lineage.leader);
    const rows = group.rows.filter(({ pgid }) => pgid === lineage.id);
    // Whoever answered may have been reaped since.
    if (entries.length + rows.length === 0) return lineage.signal(0) === 'gone';
    return rows.every((row) => pass.get(row.pid)?.startToken === row.startToken);
  }

  /** A parent's list of children names even those that are hidden. */
  #findChildren(present: Map<number, Member>): void {
    const pids = [...present.values()].filter((member) => !member.exited).map(({ pid }) => pid);
    if (pids.length === 0) return;
    for (const entry of this.#system.read({ scope: 'trees', pids }).unreadable) {
      const parent = present.get(entry.ppid ?? 0);
      if (parent) this.#add(entry, parent);
    }
  }

  #add(entry: Unreadable, via: Member | undefined): void {
    if (!entry.exited) this.suspect(entry.pid, via);
  }

  #dropResolved(present: Map<number, Member>): void {
    if (this.processes.size === 0) return;
    const now = this.#system.read({ scope: 'pids', pids: [...this.processes.keys()] });
    const live = new Set([
      ...now.unreadable.filter((entry) => !entry.exited).map(({ pid }) => pid),
      ...now.rows.filter((row) => !row.zombie).map(({ pid }) => pid),
    ]);
    for (const pid of this.processes.keys()) {
      if ((now.settled && !live.has(pid)) || present.has(pid)) this.processes.delete(pid);
    }
  }
}
