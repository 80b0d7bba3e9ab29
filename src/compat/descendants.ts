import {
  type Column,
  identify,
  type ProcessRow,
  type ProcessTable,
  type RowWith,
  snapshotAsync,
} from '../index.js';
import { isPossiblePid } from './pids.js';
import { isListed } from './ps.js';

/** A process and what descends from it. */
export interface Family<Row> {
  /** Undefined if it does not exist, or is known only as a parent. */
  root: Row | undefined;
  /** Breadth first, siblings in ascending order of PID. */
  descendants: Row[];
}

/**
 * The rows that name `pid` as their parent, and their descendants, breadth first. That parent need
 * not have a row: on Windows a child of the caller that has exited has none, yet leads to orphans.
 */
export function rowsBelow<Row extends ProcessRow>(table: ProcessTable<Row>, pid: number): Row[] {
  const found = table.rows.filter((row) => row.ppid === pid && row.pid !== pid);
  for (const parent of found) {
    for (const child of table.children(parent)) if (child.pid !== pid) found.push(child);
  }
  return found;
}

function familyOf<Row extends ProcessRow>(root: Row | undefined, descendants: Row[]): Family<Row> {
  return {
    root: root && isListed(root) ? root : undefined,
    descendants: descendants.filter(isListed),
  };
}

/** Reads only that tree where it can. Rejects if the process may exist but nothing of it shows. */
export async function readFamily<C extends Column = never>(
  pid: number,
  include: C[] = [],
): Promise<Family<RowWith<C>>> {
  // PID 0 is no process, yet the first processes name it as their parent on every system.
  if (pid === 0) return familyOf(undefined, rowsBelow(await snapshotAsync({ include }), 0));
  if (!isPossiblePid(pid)) return familyOf(undefined, []);

  const tree = await snapshotAsync({ root: pid, include });
  if (tree.size > 0 || tree.complete) return familyOf(tree.get(pid), rowsBelow(tree, pid));

  // A hidden process may still have children that are not.
  const table = await snapshotAsync({ include });
  const root = table.get(pid);
  const descendants = table.descendants(pid);
  if (!root && descendants.length === 0 && !table.complete) identify(pid); // throws if hidden
  return familyOf(root, descendants);
}
