// The columns of `list` and `tree`.
import { totalmem } from 'node:os';
import type { Column, Columns, ProcessRow } from '../../index.js';
import { formatBytes, formatCpuTime, formatDate, formatElapsed, formatPercent } from './format.js';
import type { Heading } from './grid.js';
import { commandOf, labelOf } from './names.js';

export type Row = ProcessRow & Partial<Columns>;

export type Value = string | number | boolean | string[] | null;

export interface TableColumn extends Heading {
  name: string;
  /** Its key in JSON. */
  key: string;
  /** What a snapshot has to include for it. */
  needs: readonly Column[];
  /** For JSON and for sorting. `now` is when the row was read. */
  value(row: Row, now: number): Value;
  show(row: Row, now: number): string;
}

type Format<T> = (value: NonNullable<T>, row: Row) => string;

function derived<T extends Value | undefined>(
  name: string,
  kind: Heading['kind'],
  key: string,
  needs: readonly Column[],
  read: (row: Row, now: number) => T,
  format: Format<T> = String,
): TableColumn {
  const show = (row: Row, now: number): string => {
    const value = read(row, now);
    return value === null || value === undefined ? '-' : format(value, row);
  };
  const title = name.toUpperCase();
  return { name, title, kind, key, needs, value: (row, now) => read(row, now) ?? null, show };
}

/** A field that every row has. */
function base<Key extends keyof ProcessRow>(
  name: string,
  kind: Heading['kind'],
  key: Key,
  format?: Format<Row[Key]>,
): TableColumn {
  return derived(name, kind, key, [], (row) => row[key], format);
}

function optIn<Key extends Column>(
  name: string,
  kind: Heading['kind'],
  key: Key,
  format?: Format<Row[Key]>,
): TableColumn {
  return derived(name, kind, key, [key], (row) => row[key], format);
}

function marked(text: string, row: Row): string {
  return row.zombie ? `${text} <zombie>` : text;
}

function elapsedMs(row: Row, now: number): number {
  return Math.max(now - row.startTime, 0);
}

/** Averaged over the life of the process, as in ps(1). */
function cpuPercent(row: Row, now: number): number | null {
  const [used, elapsed] = [row.cpuTimeMs ?? null, elapsedMs(row, now)];
  return used === null || elapsed === 0 ? null : (100 * used) / elapsed;
}

let machineBytes: number | undefined;

function memoryPercent({ rssBytes = null }: Row): number | null {
  machineBytes ??= totalmem();
  return rssBytes === null ? null : (100 * rssBytes) / machineBytes;
}

export const COLUMNS: readonly TableColumn[] = [
  base('pid', 'number', 'pid'),
  base('ppid', 'number', 'ppid'),
  base('pgid', 'number', 'pgid'),
  base('sid', 'number', 'sid'),
  optIn('tpgid', 'number', 'tpgid'),
  optIn('uid', 'number', 'uid'),
  optIn('user', 'word', 'user'),
  optIn('gid', 'number', 'gid'),
  optIn('tty', 'word', 'tty'),
  optIn('state', 'word', 'state'),
  optIn('threads', 'number', 'threads'),
  optIn('nice', 'number', 'nice'),
  optIn('descriptors', 'number', 'descriptors'),
  optIn('rss', 'number', 'rssBytes', formatBytes),
  optIn('footprint', 'number', 'footprintBytes', formatBytes),
  optIn('virtual', 'number', 'virtualBytes', formatBytes),
  derived('%mem', 'number', 'memoryPercent', ['rssBytes'], memoryPercent, formatPercent),
  optIn('read', 'number', 'readBytes', formatBytes),
  optIn('written', 'number', 'writtenBytes', formatBytes),
  optIn('time', 'number', 'cpuTimeMs', formatCpuTime),
  optIn('systime', 'number', 'systemTimeMs', formatCpuTime),
  optIn('childtime', 'number', 'childCpuTimeMs', formatCpuTime),
  derived('%cpu', 'number', 'cpuPercent', ['cpuTimeMs'], cpuPercent, formatPercent),
  base('start', 'word', 'startTime', formatDate),
  derived('elapsed', 'number', 'elapsedMs', [], elapsedMs, formatElapsed),
  base('token', 'word', 'startToken'),
  derived(
    'name',
    'text',
    'name',
    ['program'],
    (row) => row.name,
    (name, row) => marked(labelOf(row) ?? name, row),
  ),
  optIn('program', 'text', 'program', marked),
  { ...optIn('command', 'text', 'argv'), show: (row) => marked(commandOf(row), row) },
  optIn('exe', 'text', 'exe'),
  optIn('cwd', 'text', 'cwd'),
];

/** What a snapshot has to include for these columns. */
export function includeFor(columns: readonly TableColumn[]): Column[] {
  return [...new Set(columns.flatMap(({ needs }) => needs))];
}
