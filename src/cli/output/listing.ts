// What `list` and `tree` share: their options, and how rows are printed.
import type { Column, ProcessTable } from '../../index.js';
import { PIDFILE } from '../input/targets.js';
import { includeFor, type Row, readColumns, type TableColumn } from './columns.js';
import { toJson } from './escape.js';
import { type Cell, layOut } from './grid.js';
import { complain, print } from './streams.js';

export const LISTING_OPTIONS = {
  columns: { short: 'o', read: readColumns, multiple: true },
  json: {},
  pidfile: PIDFILE,
} as const;

/** A row, and where it stands if it is in a tree. */
export interface Entry {
  row: Row;
  depth?: number;
  branches?: string;
}

export function warnIfIncomplete(table: ProcessTable): void {
  if (!table.complete) complain('some processes may be missing: not all could be read');
}

export class Listing {
  readonly include: Column[];
  readonly #columns: TableColumn[];
  readonly #areChosen: boolean;
  readonly #json: boolean;

  constructor({ columns, json }: { columns?: TableColumn[][]; json?: true }, defaults: string) {
    this.#columns = columns?.flat() ?? readColumns(defaults, '--columns');
    this.#areChosen = columns !== undefined;
    this.#json = json ?? false;
    this.include = includeFor(this.#columns);
  }

  async print(table: ProcessTable, entries: readonly Entry[]): Promise<void> {
    if (this.#json) {
      const rows = entries.map(({ row, depth }) => ({ ...this.#fields(row), depth }));
      await print([toJson({ ...table.toJSON(), rows })]);
    } else {
      const body = entries.map((entry) => this.#cells(entry));
      await print(layOut(this.#columns, body));
    }
    warnIfIncomplete(table);
  }

  #fields(row: Row): Partial<Row> {
    if (!this.#areChosen) return row;
    return Object.fromEntries(this.#columns.map(({ field }) => [field, row[field]]));
  }

  /** The branches go before the first column of text. */
  #cells({ row, branches = '' }: Entry): Cell[] {
    const drawn = this.#columns.find(({ kind }) => kind === 'text');
    return this.#columns.map((column) => ({
      text: (column === drawn ? branches : '') + column.show(row),
      style: row.zombie ? 'red' : undefined,
    }));
  }
}
