import type { ProcessRow } from '../core/rows.js';
import type { System, Unreadable } from '../system/system.js';
import type { LedGroup } from './led-group.js';
import type { Look } from './look.js';
import type { Member } from './member.js';

/** A live process that may belong to the tree, but that cannot be verified, and gets no signal. */
export interface Suspect {
  process: Partial<ProcessRow> & { pid: number };
  /** The member that led to it. */
  via: Member | undefined;
  /**
   * `doubtful`: it carries the id of a group that may be a stranger's by now. `unverifiable`: it is
   * hidden, or its parent is, or it holds a child's stream and may be older than that child.
   */
  why: 'doubtful' | 'unverifiable';
}

/** The one list of suspects. A kill does not succeed while anyone is on it. */
export class Unaccounted {
  readonly #system: System;
  /**
   * The unverifiable suspects by PID, with the member that led to each. They stay until they die or
   * prove to be members.
   */
  readonly #unverifiable = new Map<number, Member | undefined>();
  #doubtful: Suspect[] = [];

  constructor(system: System) {
    this.#system = system;
  }

  list(): Suspect[] {
    const unverifiable = [...this.#unverifiable].map(
      ([pid, via]): Suspect => ({ process: { pid }, via, why: 'unverifiable' }),
    );
    return [...this.#doubtful, ...unverifiable];
  }

  /** Replaces the doubtful suspects, which each look decides afresh. */
  setDoubtful(rows: Iterable<[ProcessRow, LedGroup]>): void {
    this.#doubtful = Array.from(rows, ([process, { leader }]) => ({
      process,
      via: leader,
      why: 'doubtful',
    }));
  }

  add({ pid, exited }: Pick<Unreadable, 'pid' | 'exited'>, via: Member | undefined): void {
    if (!exited && !this.#unverifiable.has(pid)) this.#unverifiable.set(pid, via);
  }

  /** Drops those that have died, and those that are now among the members in sight. */
  dropResolved(inSight: ReadonlyMap<number, Member>): void {
    if (this.#unverifiable.size === 0) return;
    const now = this.#system.read({ scope: 'pids', pids: [...this.#unverifiable.keys()] });
    const live = new Set([
      ...now.unreadable.filter((entry) => !entry.exited).map(({ pid }) => pid),
      ...now.rows.filter((row) => !row.zombie).map(({ pid }) => pid),
    ]);
    for (const pid of this.#unverifiable.keys()) {
      if ((now.settled && !live.has(pid)) || inSight.has(pid)) this.#unverifiable.delete(pid);
    }
  }

  /** The children of a process that we can read, and yet cannot verify, are as suspect as it is. */
  addDescendants(look: Look, isOutsider: (row: ProcessRow) => boolean): void {
    for (const [pid, via] of this.#unverifiable) {
      const children = look.row(pid) ? look.rowsWithParent(pid).filter(isOutsider) : [];
      for (const row of children) this.add({ pid: row.pid, exited: row.zombie }, via);
    }
  }

  /**
   * Adds the hidden children of these members. The system lists a process's children even where
   * their rows are withheld.
   */
  addHiddenChildren(parents: readonly Member[]): void {
    if (parents.length === 0) return;
    const byPid = new Map<number | null, Member>(parents.map((member) => [member.pid, member]));
    const pids = parents.map(({ pid }) => pid);
    for (const entry of this.#system.read({ scope: 'trees', pids }).unreadable) {
      const parent = byPid.get(entry.ppid);
      if (parent) this.add(entry, parent);
    }
  }

  /**
   * Probes a group with signal 0, and returns false if it may hold a process that is neither in the
   * look nor on this list. That may be a hidden process, or a chain that forks and exits faster
   * than we read. The search for hidden ones is slow, so only a thorough look makes it.
   */
  accountsFor(group: LedGroup, look: Look, isThorough: boolean): boolean {
    if (!look.withholds && look.rowsCarrying(group.id).length > 0) return true;
    if (group.signal(0) === 'gone') return true;
    if (!look.withholds || !isThorough) return false;

    const found = this.#system.read({ scope: 'group', pids: [group.id] });
    const entries = found.unreadable.filter(({ pgid }) => pgid === group.id);
    for (const entry of entries) this.add(entry, group.leader);
    const rows = found.rows.filter(({ pgid }) => pgid === group.id);
    // The process that the probe found may have been reaped since.
    if (entries.length + rows.length === 0) return group.signal(0) === 'gone';
    return rows.every((row) => look.row(row.pid)?.startToken === row.startToken);
  }
}
