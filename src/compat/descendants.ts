import { type Column, identify, type RowWith, snapshotAsync } from '../index.js';
import { isPossiblePid } from './pids.js';
import { isListed } from './ps.js';

/** A process and what descends from it. */
export interface Family<Row> {
  /** Undefined if it does not exist, or is known only as a parent. */
  root: Row | undefined;
  /** Breadth first, siblings in ascending order of PID. */
  descendants: Row[];
}

/** PID 0 is no process, yet the first processes name it as their parent on every system. */
async function readFromZero<C extends Column>(include: C[]): Promise<RowWith<C>[]> {
  const table = await snapshotAsync({ include });
  const found = table.rows.filter((row) => row.ppid === 0 && row.pid !== 0);
  for (const parent of found) for (const child of table.children(parent)) found.push(child);
  return found;
}

/** Reads only that tree where it can. Rejects if the process may exist but nothing of it shows. */
export async function readFamily<C extends Column = never>(
  pid: number,
  include: C[] = [],
): Promise<Family<RowWith<C>>> {
  if (pid === 0) return { root: undefined, descendants: await readFromZero(include) };
  if (!isPossiblePid(pid)) return { root: undefined, descendants: [] };

  let table = await snapshotAsync({ root: pid, include });
  // A hidden process may still have children that are not.
  if (table.size === 0 && !table.complete) table = await snapshotAsync({ include });
  const root = table.get(pid);
  const descendants = table.descendants(pid);
  if (!root && descendants.length === 0 && !table.complete) identify(pid); // throws if hidden
  return { root: root && isListed(root) ? root : undefined, descendants };
}
