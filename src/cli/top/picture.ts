// One picture of `top`, as lines of text.
import { countProcesses, formatBytes, formatPercent } from '../output/format.js';
import { type Cell, type Heading, layOut } from '../output/grid.js';
import { commandOf } from '../output/names.js';
import { columnsOf, terminal } from '../output/terminal.js';
import type { Frame } from './frames.js';
import { type Load, NOTHING, plus, type Sum } from './loads.js';
import type { Line } from './outline.js';

/** A window narrower than a column's `from` leaves it out, to keep room for the tree. */
const HEADINGS: readonly (Heading & { from: number })[] = [
  { title: 'PID', kind: 'number', from: 0 },
  { title: 'USER', kind: 'text', from: 80 },
  { title: '%CPU', kind: 'number', from: 64 },
  { title: 'MEM', kind: 'number', from: 64 },
  { title: 'TREE-CPU', kind: 'number', from: 32 },
  { title: 'TREE-MEM', kind: 'number', from: 42 },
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

function cellsOf({ table, loads }: Frame, { row, branches, hidden }: Line): Cell[] {
  const load = loads.get(row) as Load;
  // A leaf's totals mostly repeat its own figures, so they are dimmed.
  const style = table.children(row).length === 0 ? 'dim' : undefined;
  const fold = hidden > 0 ? `[+${hidden}] ` : '';
  return [
    { text: String(row.pid) },
    { text: row.user ?? '-' },
    { text: show(load.cpu, formatPercent).padStart(CPU_WIDTH) },
    { text: show(row.footprintBytes, formatBytes).padStart(MEMORY_WIDTH) },
    { text: showSum(load.treeCpu, formatPercent), style },
    { text: showSum(load.treeMemory, formatBytes), style },
    {
      text: branches + fold + commandOf(row) + (row.zombie ? ' <zombie>' : ''),
      style: row.zombie ? 'red' : undefined,
    },
  ];
}

/** The totals of these lines, with all that is folded into them. */
export function summaryOf({ loads, complete }: Frame, lines: readonly Line[]): string {
  const count = countProcesses(lines.reduce((sum, { hidden }) => sum + 1 + hidden, 0));
  const counted = complete ? count : `${count} (some may be missing)`;
  if (lines.length === 0) return counted;
  const tops = lines.flatMap(({ row, depth }) => (depth === 0 && loads.get(row)) || []);
  const total = (key: 'treeCpu' | 'treeMemory') => tops.map((it) => it[key]).reduce(plus, NOTHING);
  const cpu = showSum(total('treeCpu'), (it) => `${formatPercent(it)}%`);
  return `${counted}, CPU ${cpu}, memory ${showSum(total('treeMemory'), formatBytes)}`;
}

/** The headings, and then the text of each line. */
export function gridOf(frame: Frame, lines: readonly Line[]): Iterable<string> {
  const fits = (_: unknown, at: number): boolean =>
    (HEADINGS[at]?.from ?? 0) <= columnsOf(terminal());
  return layOut(
    HEADINGS.filter(fits),
    lines.map((line) => cellsOf(frame, line).filter(fits)),
  );
}
