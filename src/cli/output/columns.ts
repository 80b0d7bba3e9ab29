// The columns of `list` and `tree`.
import { describe } from '../../core/checks.js';
import { COLUMNS as OPT_IN } from '../../core/rows.js';
import type { Column, Columns, ProcessRow } from '../../index.js';
import { Exit, Failure } from '../failure.js';
import type { Reader } from '../input/arguments.js';
import { formatBytes, formatCpuTime, formatDate } from './format.js';
import type { Heading } from './grid.js';

export type Row = ProcessRow & Partial<Columns>;

export interface TableColumn extends Heading {
  name: string;
  /** The field of a row that it shows, which is its key in JSON. */
  field: keyof Row;
  show(row: Row): string;
}

function column<Field extends keyof Row>(
  name: string,
  kind: Heading['kind'],
  field: Field,
  format: (value: NonNullable<Row[Field]>) => string = String,
): TableColumn {
  const show = (row: Row): string => {
    const value = row[field];
    return value === null || value === undefined ? '-' : format(value);
  };
  return { name, title: name.toUpperCase(), kind, field, show };
}

/** In brackets where there are no arguments, as in ps(1). */
export function commandOf({ argv, name }: Row): string {
  return argv?.some(Boolean) ? argv.join(' ') : `[${name}]`;
}

function marked(row: Row, text: string): string {
  return row.zombie ? `${text} <zombie>` : text;
}

const ALL: readonly TableColumn[] = [
  column('pid', 'number', 'pid'),
  column('ppid', 'number', 'ppid'),
  column('pgid', 'number', 'pgid'),
  column('sid', 'number', 'sid'),
  column('tpgid', 'number', 'tpgid'),
  column('uid', 'number', 'uid'),
  column('state', 'word', 'state'),
  column('threads', 'number', 'threads'),
  column('rss', 'number', 'rssBytes', formatBytes),
  column('time', 'number', 'cpuTimeMs', formatCpuTime),
  column('start', 'word', 'startTime', formatDate),
  column('token', 'word', 'startToken'),
  { ...column('name', 'text', 'name'), show: (row) => marked(row, row.name) },
  { ...column('command', 'text', 'argv'), show: (row) => marked(row, commandOf(row)) },
  column('exe', 'text', 'exe'),
  column('cwd', 'text', 'cwd'),
];

export const COLUMNS_HELP = `\
Columns: pid, ppid, pgid, sid, tpgid, uid, state, threads, rss, time (of CPU),
start, token, name, command, exe, cwd. A dash is a value the system withholds.`;

/** A column goes by its heading or by its key in JSON. */
export const readColumns: Reader<TableColumn[]> = (text) =>
  text.split(',').map((word) => {
    const wanted = word.trim().toLowerCase();
    const found = ALL.find(({ name, field }) => name === wanted || field.toLowerCase() === wanted);
    if (found) return found;
    const hint = `The columns are: ${ALL.map(({ name }) => name).join(', ')}.`;
    throw new Failure(Exit.usage, `unknown column ${describe(word)}`, hint);
  });

/** What a snapshot has to include for these columns. */
export function includeFor(columns: readonly TableColumn[]): Column[] {
  return OPT_IN.filter((name) => columns.some(({ field }) => field === name));
}
