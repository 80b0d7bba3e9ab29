// One picture of `top`, as lines of text.
import type { ProcessTable } from '../../index.js';
import { forest } from '../output/forest.js';
import { countProcesses, formatBytes, formatPercent } from '../output/format.js';
import { type Cell, type Heading, layOut } from '../output/grid.js';
import { commandOf } from '../output/names.js';
import { columnsOf, terminal } from '../output/terminal.js';
import { type Load, NOTHING, plus, type Sum, type TopRow } from './loads.js';

export const ORDERS = ['cpu', 'memory', 'pid'] as const;

export type Order = (typeof ORDERS)[number];

export interface Frame {
  table: ProcessTable<TopRow>;
  loads: Map<TopRow, Load>;
}

/** A window narrower than a column's `from` leaves it out, to keep room for the tree. */
const HEADINGS: readonly (Heading & { from: number })[] = [
  { title: 'PID', kind: 'number', from: 0 },
  { title: 'USER', kind: 'text', from: 80 },
  { title: '%CPU', kind: 'number', from: 64 },
  { title: 'MEM', kind: 'number', from: 64 },
  { title: 'TREE-CPU', kind: 'number', from: 0 },
  { title: 'TREE-MEM', kind: 'number', from: 0 },
  { title: 'COMMAND', kind: 'text', from: 0 },
];

// A column that changed its width with its values would shake the rest of the line.
const CPU_WIDTH = '100.0'.length;
const MEMORY_WIDTH = '999M'.length;

function show(value: number | null, format: (value: number) => string): string {
  return value === null ? '-' : format(value);
}

function showSum({ known, isPartial }: Sum, format: (value: number) => string): string {
  return (isPartial && known !== null ? '>' : '') + show(known, format);
}

function comparer(loads: Frame['loads'], order: Order): (a: TopRow, b: TopRow) => number {
  // In whole percents, or the idle would swap places in every frame.
  const cpu = (row: TopRow): number => Math.round(loads.get(row)?.treeCpu.known ?? 0);
  const memory = (row: TopRow): number => loads.get(row)?.treeMemory.known ?? 0;
  if (order === 'pid') return () => 0;
  return (a, b) => (order === 'cpu' && cpu(b) - cpu(a)) || memory(b) - memory(a);
}

function cellsOf(row: TopRow, load: Load, branches: string, isLeaf: boolean): Cell[] {
  // A leaf's totals mostly repeat its own figures, so they stand back.
  const style = isLeaf ? 'dim' : undefined;
  return [
    { text: String(row.pid) },
    { text: row.user ?? '-' },
    { text: show(load.cpu, formatPercent).padStart(CPU_WIDTH) },
    { text: show(row.footprintBytes, formatBytes).padStart(MEMORY_WIDTH) },
    { text: showSum(load.treeCpu, formatPercent), style },
    { text: showSum(load.treeMemory, formatBytes), style },
    {
      text: branches + commandOf(row) + (row.zombie ? ' <zombie>' : ''),
      style: row.zombie ? 'red' : undefined,
    },
  ];
}

/** A line of totals, the headings, and `count` processes from the one at `first`. */
export function drawFrame(
  { table, loads }: Frame,
  order: Order,
  first = 0,
  count = Number.POSITIVE_INFINITY,
): { summary: string; lines: Iterable<string> } {
  const placed = forest(table, { compare: comparer(loads, order) });
  const tops = placed.flatMap(({ row, depth }) => (depth === 0 && loads.get(row)) || []);
  const cpu = showSum(
    tops.map((it) => it.treeCpu).reduce(plus, NOTHING),
    (it) => `${formatPercent(it)}%`,
  );
  const memory = showSum(tops.map((it) => it.treeMemory).reduce(plus, NOTHING), formatBytes);
  const doubt = table.complete ? '' : ' (some may be missing)';
  const body = placed
    .slice(first, first + count)
    .map(({ row, branches }) =>
      cellsOf(row, loads.get(row) as Load, branches, table.children(row).length === 0),
    );
  const fits = (_: unknown, at: number): boolean =>
    (HEADINGS[at]?.from ?? 0) <= columnsOf(terminal());
  return {
    summary: `${countProcesses(table.size)}${doubt}, CPU ${cpu}, memory ${memory}`,
    lines: layOut(
      HEADINGS.filter(fits),
      body.map((cells) => cells.filter(fits)),
    ),
  };
}
