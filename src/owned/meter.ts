// What a tree uses. Memory is a plain sum, but CPU time has to outlast the members that used it.
import type { AllColumns, AnyColumn } from '../core/columns.js';
import type { ProcessRow, RowWith } from '../core/rows.js';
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
  /** It absorbs the time of the orphans. Its own does not count. */
  keeperPid: number | undefined;
}

/** Sums in which a value that is withheld counts as zero, and the names of those sums. */
export type Measure = Record<keyof TreeUsage, number> & { withheld: (keyof TreeUsage)[] };

export function pidsOf({ members, keeperPid }: Census): number[] {
  return [...members.map(({ pid }) => pid), ...(keeperPid === undefined ? [] : [keeperPid])];
}

export function readRows<C extends AnyColumn>(
  system: System,
  pids: number[],
  columns: readonly C[],
): Rows<C> {
  const rows = pids.length > 0 ? system.read({ scope: 'pids', pids, columns }).rows : [];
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
 * Counts the CPU time of the dead in two ways, neither of which is ever too high. One trusts each
 * parent to absorb the time of the children that it reaps, and so covers those that were never
 * seen. The other adds up what was seen, for parents that absorb nothing: all on Windows, and those
 * that ignore SIGCHLD.
 */
export class Meter {
  /** The highest total that `measure` has found. */
  cpuTimeMs = 0;
  /**
   * What the last `measure` found of the memory that counts towards a limit. On Linux that is not
   * the footprint, which includes mapped files, lacks swapped pages, and may be withheld.
   */
  chargeBytes = 0;
  readonly #system: System;
  #lastSeen = new Map<number, CpuRow>();
  #absorbedOutside = 0;
  #seenOfDead = 0;

  constructor(system: System) {
    this.#system = system;
  }

  measure(census: Census): Measure {
    const pids = pidsOf(census);
    const times = readRows(this.#system, pids, CPU_COLUMNS);
    const { chargeColumn } = this.#system.rules;
    const sizes = readRows(this.#system, pids, ['footprintBytes', chargeColumn]);
    // A child that was reaped between its own row and its parent's would count twice.
    for (const pid of times.keys()) if (!sizes.has(pid)) times.delete(pid);
    this.cpuTimeMs = Math.max(this.cpuTimeMs, this.estimate(census, times));

    const live = rowsOf(census.members, sizes).filter((row) => !row.zombie);
    this.chargeBytes = sum(live.map((row) => row[chargeColumn]));
    const footprints = live.map((row) => row.footprintBytes);
    const withheld: Measure['withheld'] = [];
    if (footprints.includes(null)) withheld.push('footprintBytes');
    if (rowsOf(live, times).some((row) => row.cpuTimeMs === null)) withheld.push('cpuTimeMs');
    const { cpuTimeMs } = this;
    // A console's host comes with the console, and is none of the program's doing.
    const processes = live.filter((row) => !this.#system.rules.isConsoleHost(row)).length;
    return { processes, cpuTimeMs, footprintBytes: sum(footprints), withheld };
  }

  /** Takes note of rows that were read only once, so that its total may count a child twice. */
  estimate({ members, keeperPid }: Census, read: Map<number, CpuRow>): number {
    const rows = rowsOf(members, read);
    const keeper = read.get(keeperPid ?? 0);
    if (keeper) rows.push({ ...keeper, cpuTimeMs: 0 });
    const seen = new Map(rows.map((row) => [row.pid, row]));
    for (const { pid, ppid, startToken, cpuTimeMs, childCpuTimeMs } of this.#lastSeen.values()) {
      if (seen.get(pid)?.startToken === startToken) continue;
      this.#seenOfDead += cpuTimeMs ?? 0;
      if (!this.#lastSeen.has(ppid)) this.#absorbedOutside += sum([cpuTimeMs, childCpuTimeMs]);
    }
    this.#lastSeen = seen;
    const absorbed = sum(rows.map((row) => row.childCpuTimeMs)) + this.#absorbedOutside;
    return sum(rows.map((row) => row.cpuTimeMs)) + Math.max(absorbed, this.#seenOfDead);
  }
}
