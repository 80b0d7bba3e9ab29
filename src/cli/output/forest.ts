// Puts the rows of a table in the order, and with the branches, of a drawn tree.
import type { BaseRow, ProcessTable } from '../../index.js';
import { glyphs } from './terminal.js';

export interface Placed<Row> {
  row: Row;
  depth: number;
  branches: string;
}

interface Shape<Row> {
  /** Only these and their descendants. One that descends from another is drawn once, below it. */
  roots?: readonly Row[] | undefined;
  /** Orders siblings. Ties stay in order of PID. */
  compare?: (a: Row, b: Row) => number;
}

/** Depth first and without recursion, as a chain of processes may be deeper than the stack. */
export function forest<Row extends BaseRow>(
  table: ProcessTable<Row>,
  { roots = table.rows, compare = () => 0 }: Shape<Row> = {},
): Placed<Row>[] {
  const members = new Set(roots);
  const children = new Set<Row>();
  for (const parent of members) {
    for (const child of table.children(parent)) {
      members.add(child);
      children.add(child);
    }
  }
  const tops = table.rows.filter((row) => members.has(row) && !children.has(row)).sort(compare);

  const { branch, last, through, blank } = glyphs();
  const placed = new Map<Row, Placed<Row>>();
  // Stale parent PIDs on Windows can form a cycle, which has no top. So every member is tried too.
  for (const top of [...tops, ...members]) {
    const stack = [{ row: top, depth: 0, branches: '', indent: '' }];
    for (let entry = stack.pop(); entry; entry = stack.pop()) {
      if (placed.has(entry.row)) continue;
      placed.set(entry.row, entry);
      for (const [fromEnd, row] of table.children(entry.row).sort(compare).reverse().entries()) {
        stack.push({
          row,
          depth: entry.depth + 1,
          branches: entry.indent + (fromEnd === 0 ? last : branch),
          indent: entry.indent + (fromEnd === 0 ? blank : through),
        });
      }
    }
  }
  return [...placed.values()];
}
