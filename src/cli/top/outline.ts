// Which processes of a frame `top` shows, and in what order.
import { forest, type Placed } from '../output/forest.js';
import { commandOf } from '../output/names.js';
import type { Frame } from './frames.js';
import type { TopRow } from './loads.js';

export const ORDERS = ['cpu', 'memory', 'pid'] as const;

export type Order = (typeof ORDERS)[number];

export interface Arrangement {
  order: Order;
  /** Keeps the trees of the processes with this text in their PID or command, in either case. */
  filter?: string;
  /** The tokens of the processes whose descendants are left out. */
  folded?: ReadonlySet<string>;
}

export interface Line extends Placed<TopRow> {
  /** How many descendants are folded into it. */
  hidden: number;
}

function comparer(loads: Frame['loads'], order: Order): (a: TopRow, b: TopRow) => number {
  // In whole percents, or idle processes would swap places in every frame.
  const cpu = (row: TopRow): number => Math.round(loads.get(row)?.treeCpu.known ?? 0);
  const memory = (row: TopRow): number => loads.get(row)?.treeMemory.known ?? 0;
  if (order === 'pid') return () => 0;
  return (a, b) => (order === 'cpu' && cpu(b) - cpu(a)) || memory(b) - memory(a);
}

export function outline(
  { table, loads, rows }: Frame,
  { order, filter = '', folded }: Arrangement,
): Line[] {
  const text = filter.toLowerCase();
  const matches = (row: TopRow) => `${row.pid} ${commandOf(row)}`.toLowerCase().includes(text);
  const roots = text ? rows.filter(matches) : rows;
  const lines: Line[] = [];
  for (const placed of forest(table, { roots, compare: comparer(loads, order) })) {
    const above = lines.at(-1);
    if (above && placed.depth > above.depth && folded?.has(above.row.startToken)) above.hidden++;
    else lines.push({ ...placed, hidden: 0 });
  }
  return lines;
}
