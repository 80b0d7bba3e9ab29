// What a tree uses. Memory is a plain sum, but CPU time has to outlast the members that used it.
import type { AllColumns, AnyColumn } from '../core/columns.js';
import type { ProcessRow, RowWith } from '../core/rows.js';
import { type Reads, readRows } from '../system/reads.js';
import type { System } from '../system/system.js';
import type { TreeUsage } from './process-tree.js';

export const CPU_COLUMNS = ['cpuTimeMs', 'childCpuTimeMs'] as const;

type CpuRow = RowWith<(typeof CPU_COLUMNS)[number]>;

/** By PID. */
export type Rows<C extends AnyColumn> = Map<number, ProcessRow & Pick<AllColumns, C>>;

/** Whom to measure. */
export interface Census {
  /** The zombies too, whose time no parent has absorbed yet. */
  members: ProcessRow[];
  /** The keeper reaps the orphans, so its `childCpuTimeMs` counts. Its own CPU time does not. */
  keeperPid: number | undefined;
}

/** Sums in which a value that is withheld counts as zero. */
export interface Measure extends Record<keyof TreeUsage, number> {
  /**
   * The memory that counts towards a limit. On Linux that is not the footprint, which includes
   * mapped files, lacks swapped pages, and may be withheld.
   */
  chargeBytes: number;
  /** The names of the sums that lack a value. */
  withheld: (keyof TreeUsage)[];
}

export function pidsOf({ members, keeperPid }: Census): number[] {
  return [...members.map(({ pid }) => pid), ...(keeperPid === undefined ? [] : [keeperPid])];
}

export function* readColumns<C extends AnyColumn>(
  pids: number[],
  columns: readonly C[],
): Reads<Rows<C>> {
  const rows = pids.length > 0 ? (yield* readRows({ scope: 'pids', pids, columns })).rows : [];
  return new Map(rows.map((row) => [row.pid, row])) as Rows<C>;
}

/** The fresh rows of those members that are still there, zombies included. */
export function rowsOf<Row extends ProcessRow>(
  members: ProcessRow[],
  read: Map<number, Row>,
): Row[] {
  const rows: Row[] = [];
  for (const { pid, startToken } of members) {
    const row = read.get(pid);
    if (row?.startToken === startToken) rows.push(row);
  }
  return rows;
}

export function sum(values: readonly (number | null)[]): number {
  return values.reduce<number>((total, value) => total + (value ?? 0), 0);
}

/**
 * Counts the CPU time of the dead in two ways, and takes the larger, as neither is ever too high.
 * The first relies on the kernel adding a reaped child's time to its parent's `childCpuTimeMs`, and
 * so covers children that we never saw. The second adds up each process's time as we last saw it,
 * for parents that absorb nothing: all on Windows, and those that ignore SIGCHLD.
 */
interface Account {
  readonly lastSeen: ReadonlyMap<number, CpuRow>;
  /**
   * The PIDs of the census behind `lastSeen`. A parent among them is inside the tree, even if it
   * exited before its row was read.
   */
  readonly inside: ReadonlySet<number>;
  /** The time of dead members that were reaped by a parent outside the tree. */
  readonly absorbedOutside: number;
  /** The sum of the dead members' own time, as last seen. */
  readonly seenOfDead: number;
  readonly cpuTimeMs: number;
}

/** The census and the read must be no older than the account, or the living would count as dead. */
function advance(account: Account, census: Census, read: Map<number, CpuRow>): Account {
  const rows = rowsOf(census.members, read);
  const keeper = read.get(census.keeperPid ?? 0);
  if (keeper) rows.push({ ...keeper, cpuTimeMs: 0 });
  const seen = new Map(rows.map((row) => [row.pid, row]));
  let { absorbedOutside, seenOfDead } = account;
  for (const { pid, ppid, startToken, cpuTimeMs, childCpuTimeMs } of account.lastSeen.values()) {
    if (seen.get(pid)?.startToken === startToken) continue;
    seenOfDead += cpuTimeMs ?? 0;
    if (!account.inside.has(ppid)) absorbedOutside += sum([cpuTimeMs, childCpuTimeMs]);
  }
  const absorbed = sum(rows.map((row) => row.childCpuTimeMs)) + absorbedOutside;
  const cpuTimeMs = sum(rows.map((row) => row.cpuTimeMs)) + Math.max(absorbed, seenOfDead);
  return {
    lastSeen: seen,
    inside: new Set(pidsOf(census)),
    absorbedOutside,
    seenOfDead,
    cpuTimeMs,
  };
}

export class Meter {
  /** The highest total that `measure` has found. */
  cpuTimeMs = 0;
  readonly #system: System;
  #account: Account = {
    lastSeen: new Map(),
    inside: new Set(),
    absorbedOutside: 0,
    seenOfDead: 0,
    cpuTimeMs: 0,
  };

  constructor(system: System) {
    this.#system = system;
  }

  /**
   * Measures the tree. Other calls of `measure` and `estimate` may run while this one waits for a
   * read.
   */
  *measure(takeCensus: () => Census): Reads<Measure> {
    const [before, census] = [this.#account, takeCensus()];
    const { chargeColumn } = this.#system.rules;
    const times = yield* readColumns(pidsOf(census), CPU_COLUMNS);
    const sizes = yield* readColumns(pidsOf(census), ['footprintBytes', chargeColumn]);
    // If a child is reaped after we read its row and before we read its parent's, its time is in
    // both. So drop every process that the second read no longer shows.
    for (const { pid, startToken } of times.values()) {
      if (sizes.get(pid)?.startToken !== startToken) times.delete(pid);
    }
    // If the keeper has ended meanwhile, the row with its PID may be a stranger's.
    const after = advance(before, { ...census, keeperPid: takeCensus().keeperPid }, times);
    // If another call has replaced the account meanwhile, that one may be newer than our reads, so
    // keep it.
    if (this.#account === before) this.#account = after;
    this.cpuTimeMs = Math.max(this.cpuTimeMs, after.cpuTimeMs);

    const live = rowsOf(census.members, sizes).filter((row) => !row.zombie);
    const footprints = live.map((row) => row.footprintBytes);
    const withheld: Measure['withheld'] = [];
    if (footprints.includes(null)) withheld.push('footprintBytes');
    if (rowsOf(live, times).some((row) => row.cpuTimeMs === null)) withheld.push('cpuTimeMs');
    return {
      processes: this.count(live),
      cpuTimeMs: this.cpuTimeMs,
      footprintBytes: sum(footprints),
      chargeBytes: sum(live.map((row) => row[chargeColumn])),
      withheld,
    };
  }

  /** Counts the processes, without console hosts, which Windows starts and the program does not. */
  count(live: ProcessRow[]): number {
    return live.filter((row) => !this.#system.rules.isConsoleHost(row)).length;
  }

  /**
   * A cheap total of CPU time from a single read, which also updates the account. Unlike `measure`,
   * it may count a child that was just reaped twice.
   */
  estimate(census: Census, read: Map<number, CpuRow>): number {
    this.#account = advance(this.#account, census, read);
    return this.#account.cpuTimeMs;
  }
}
