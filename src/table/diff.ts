import type { BaseRow, ProcessRow } from '../core/rows.js';

/** What happened between two tables. */
export interface TableDiff<Row> {
  started: Row[];
  /** Those that vanished, as last seen, and those that turned zombie. Each is reported once. */
  exited: Row[];
  /** Those whose `ppid`, `pgid`, `sid` or `name` changed. */
  changed: { before: Row; after: Row }[];
}

/** Of rows that a table lacks, returns those that are known to have exited. */
export type ConfirmExits = <Row extends BaseRow>(missing: Row[]) => Row[];

const WATCHED = ['ppid', 'pgid', 'sid', 'name'] as const;

function hasChanged(before: Partial<ProcessRow>, after: Partial<ProcessRow>): boolean {
  return WATCHED.some((key) => {
    const [was, is] = [before[key] ?? null, after[key] ?? null];
    return was !== null && is !== null && was !== is;
  });
}

/** Both lists ascend by PID. */
export function diffRows<Row extends BaseRow>(
  previous: readonly Row[],
  current: readonly Row[],
  confirmExits: ConfirmExits,
): TableDiff<Row> {
  const diff: TableDiff<Row> = { started: [], exited: [], changed: [] };
  const missing: Row[] = [];
  let next = 0;
  const skipBelow = (pid: number): Row | undefined => {
    for (let row = previous[next]; row && row.pid < pid; row = previous[++next]) {
      if (!row.zombie) missing.push(row);
    }
    return previous[next]?.pid === pid ? previous[next++] : undefined;
  };

  for (const after of current) {
    const before = skipBelow(after.pid);
    if (before === after) continue;
    if (before?.startToken !== after.startToken) {
      if (before && !before.zombie) diff.exited.push(before);
      diff.started.push(after);
      if (after.zombie) diff.exited.push(after);
    } else if (after.zombie) {
      if (!before.zombie) diff.exited.push(after);
    } else if (hasChanged(before, after)) {
      diff.changed.push({ before, after });
    }
  }
  skipBelow(Number.POSITIVE_INFINITY);

  if (missing.length > 0) {
    diff.exited = diff.exited.concat(confirmExits(missing)).sort((a, b) => a.pid - b.pid);
  }
  return diff;
}
