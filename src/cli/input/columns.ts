// The readers of `--columns` and `--sort`.
import { Exit, Failure } from '../failure.js';
import { COLUMNS, type TableColumn } from '../output/columns.js';
import { quote } from '../output/escape.js';
import type { Reader } from './arguments.js';
import { itemsOf } from './values.js';

/** The names that ps(1) has for our columns, and the headings that it gives them. */
const PS_NAMES = new Map<string, [ours: string, title: string]>([
  ['comm', ['name', 'COMMAND']],
  ['args', ['command', 'COMMAND']],
  ['cmd', ['command', 'CMD']],
  ['etime', ['elapsed', 'ELAPSED']],
  ['lstart', ['start', 'STARTED']],
  ['cputime', ['time', 'TIME']],
  ['pcpu', ['%cpu', '%CPU']],
  ['pmem', ['%mem', '%MEM']],
  ['nlwp', ['threads', 'NLWP']],
  ['stat', ['state', 'STAT']],
  ['vsz', ['virtual', 'VSZ']],
  ['pss', ['footprint', 'PSS']],
  ['ni', ['nice', 'NI']],
  ['tt', ['tty', 'TT']],
  ['pgrp', ['pgid', 'PGRP']],
]);

/** A column goes by its name, by its key in JSON, or by ps's name for it. */
function columnNamed(word: string): TableColumn {
  const [wanted, title] = PS_NAMES.get(word.toLowerCase()) ?? [word.toLowerCase()];
  const found = COLUMNS.find(({ name, key }) => name === wanted || key.toLowerCase() === wanted);
  if (found) return { ...found, title: title ?? found.title };
  const hint = `The columns are: ${COLUMNS.map(({ name }) => name).join(', ')}.`;
  throw new Failure(Exit.usage, `unknown column ${quote(word)}`, hint);
}

/** `pid=ID` gives a column another heading, and `pid=` none. */
export const readColumns: Reader<TableColumn[]> = (text) =>
  text.split(',').flatMap((part) => {
    const [, words = '', title] = /^([^=]*)(?:=(.*))?$/s.exec(part) ?? [];
    const columns = itemsOf(words).map(columnNamed);
    return title === undefined
      ? columns
      : columns.with(-1, { ...(columns.at(-1) as TableColumn), title });
  });

export interface SortKey {
  column: TableColumn;
  direction: 1 | -1;
}

/** As for ps(1): `-rss,pid` is the largest first, and then by PID. */
export const readSort: Reader<SortKey[]> = (text) =>
  itemsOf(text).map((word) => ({
    column: columnNamed(word.replace(/^[+-]/, '')),
    direction: word.startsWith('-') ? -1 : 1,
  }));
