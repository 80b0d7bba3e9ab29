// What each process uses, by itself and together with its descendants.
import type { ProcessTable, RowWith } from '../../index.js';
import { forest } from '../output/forest.js';

export const TOP_COLUMNS = [
  'user',
  'argv',
  'cpuTimeMs',
  'childCpuTimeMs',
  'footprintBytes',
] as const;

export type TopRow = Readonly<RowWith<(typeof TOP_COLUMNS)[number]>>;

// A process that started just after a table was read can seem older than that table: start times
// are rounded down to a tick, and the read takes a while.
const START_TIME_SLACK_MS = 100;

// The time of reaped children is counted in ticks, of user and of system time.
const ROUNDING_MS = 20;

/** A sum of values, some of which may be unknown. */
export interface Sum {
  /** Null if none is known. */
  known: number | null;
  isPartial: boolean;
}

export interface Load {
  /** Percent of one core. Null where it is withheld, and at first sight. */
  cpu: number | null;
  treeCpu: Sum;
  treeMemory: Sum;
}

export const NOTHING: Sum = { known: null, isPartial: false };

function sumOf(value: number | null): Sum {
  return { known: value, isPartial: value === null };
}

export function plus(a: Sum, b: Sum): Sum {
  const known = a.known === null && b.known === null ? null : (a.known ?? 0) + (b.known ?? 0);
  return { known, isPartial: a.isPartial || b.isPartial };
}

interface Interval {
  before: ProcessTable<TopRow>;
  /** By a clock that never jumps. */
  elapsedMs: number;
}

/**
 * When a process is reaped, the CPU time of its whole life moves to its parent's `childCpuTimeMs`.
 * This gives the part of such time that earlier frames have already shown, by the token of the
 * process that has inherited it.
 */
function shownBefore(
  table: ProcessTable<TopRow>,
  before: ProcessTable<TopRow>,
): Map<string, number> {
  const shown = new Map<string, number>();
  const unexplainedMs = (heir: TopRow): number =>
    (table.get(heir)?.childCpuTimeMs ?? 0) -
    (heir.childCpuTimeMs ?? 0) -
    (shown.get(heir.startToken) ?? 0);
  for (const row of before) {
    if (table.get(row)) continue;
    const usedMs = (row.cpuTimeMs ?? 0) + (row.childCpuTimeMs ?? 0);
    const survivors = before.ancestors(row).filter((it) => table.get(it));
    // If its parent died first, it was reaped further up, by a subreaper or init.
    const heir = survivors.find((it) => unexplainedMs(it) >= usedMs - ROUNDING_MS) ?? survivors[0];
    if (heir) shown.set(heir.startToken, (shown.get(heir.startToken) ?? 0) + usedMs);
  }
  return shown;
}

/** A tree's CPU includes the children that lived and died between two looks, as a build's do. */
export function measure(
  table: ProcessTable<TopRow>,
  interval: Interval | undefined,
): Map<TopRow, Load> {
  const shown = interval && shownBefore(table, interval.before);

  const cpuOf = (row: TopRow): { own: number; reaped: number } | undefined => {
    if (row.zombie && row.cpuTimeMs === null) return { own: 0, reaped: 0 };
    if (!interval || row.cpuTimeMs === null) return undefined;
    const last = interval.before.get(row);
    // Without an earlier reading, only a newborn's time is known to be of this interval.
    const isNewborn = !last && row.startTime >= interval.before.takenAt - START_TIME_SLACK_MS;
    if (!isNewborn && (!last || last.cpuTimeMs === null)) return undefined;
    const reapedMs = (row.childCpuTimeMs ?? 0) - (last?.childCpuTimeMs ?? 0);
    const percent = (ms: number): number => (100 * Math.max(ms, 0)) / interval.elapsedMs;
    return {
      own: percent(row.cpuTimeMs - (last?.cpuTimeMs ?? 0)),
      reaped: percent(reapedMs - (shown?.get(row.startToken) ?? 0)),
    };
  };

  const loads = new Map<TopRow, Load>();
  // Backwards through the drawn order, so that children come before their parent.
  for (const { row } of forest(table).reverse()) {
    const cpu = cpuOf(row);
    const below = table.children(row).flatMap((child) => loads.get(child) ?? []);
    const memory = row.zombie ? 0 : row.footprintBytes;
    loads.set(row, {
      cpu: cpu?.own ?? null,
      treeCpu: below.map((it) => it.treeCpu).reduce(plus, sumOf(cpu ? cpu.own + cpu.reaped : null)),
      treeMemory: below.map((it) => it.treeMemory).reduce(plus, sumOf(memory)),
    });
  }
  return loads;
}
