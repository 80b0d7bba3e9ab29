// The option `root`: one process, or a ProcessTree, which stands for all its members.
import type { Check } from '../core/checks.js';
import type { ProcessRow } from '../core/rows.js';
import { type Claim, checkTarget, isTree, type TreeTarget } from '../core/target.js';
import type { Query, System } from '../system/system.js';
import { pidsOf } from './selection.js';
import type { ProcessTable } from './table.js';

export type Root = Claim | TreeTarget;

export const checkRoot: Check<Root> = (value, name) =>
  isTree(value) ? value : checkTarget(value, name);

/**
 * The processes whose descendants `root` stands for. For a tree that is every member, since a
 * daemon no longer descends from any other.
 */
export function topsOf(root: Root): Claim[] {
  return isTree(root) ? root.members().map((row) => checkTarget(row, 'options.root')) : [root];
}

export function queryOfTrees(system: System, tops: readonly Claim[]): Query {
  const pids = tops.flatMap((top) => pidsOf(system, top));
  return { scope: pids.length > 0 ? 'trees' : 'pids', pids };
}

/** Those of `tops` that the table has, and their descendants. */
export function treesIn(table: ProcessTable, tops: readonly Claim[]): ProcessRow[] {
  const found = new Set<ProcessRow>();
  for (const { pid, token, exited } of tops) {
    const row = pid === undefined || exited ? undefined : table.get(pid);
    if (row && (token === undefined || token === row.startToken)) found.add(row);
  }
  for (const row of found) for (const child of table.children(row.pid)) found.add(child);
  return [...found];
}
