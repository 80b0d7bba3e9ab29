// What `list` and `tree` share: their options, and how rows are sorted and printed.
import type { Column, ProcessTable } from '../../index.js';
import type { Values } from '../input/arguments.js';
import { readColumns, readSort, type SortKey } from '../input/columns.js';
import { CHOICE_OPTIONS } from '../input/selectors.js';
import { includeFor, type Row, type TableColumn } from './columns.js';
import { toJson } from './escape.js';
import { type Cell, layOut, untitled } from './grid.js';
import { complain, print } from './streams.js';

export const LISTING_OPTIONS = {
  columns: { short: 'o', read: readColumns, multiple: true },
  sort: { read: readSort, multiple: true },
  'no-headers': {},
  json: {},
  ...CHOICE_OPTIONS,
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
  readonly #sort: SortKey[];
  readonly #areColumnsChosen: boolean;
  readonly #json: boolean;

  constructor(values: Values<typeof LISTING_OPTIONS>, defaults: string) {
    const columns = values.columns?.flat() ?? readColumns(defaults, '--columns');
    this.#columns = values['no-headers'] ? untitled(columns) : columns;
    this.#sort = values.sort?.flat() ?? [];
    this.#areColumnsChosen = values.columns !== undefined;
    this.#json = values.json ?? false;
    this.include = includeFor([...columns, ...this.#sort.map(({ column }) => column)]);
  }

  /** The order of `--sort`. A withheld value comes last in either direction. */
  comparer({ takenAt }: ProcessTable): (a: Row, b: Row) => number {
    return (a, b) => {
      for (const { column, direction } of this.#sort) {
        const [x, y] = [a, b].map((row) => {
          const value = column.value(row, takenAt);
          return column.kind === 'text' && value !== null ? column.show(row, takenAt) : value;
        });
        if (x === y) continue;
        if (x === null || x === undefined) return 1;
        if (y === null || y === undefined) return -1;
        return x < y ? -direction : direction;
      }
      return 0;
    };
  }

  /** `isWhole` is false if the entries were chosen from a table that may have lacked some. */
  async print(table: ProcessTable, entries: readonly Entry[], isWhole = true): Promise<void> {
    if (this.#json) {
      await print(this.#jsonPieces(table, entries, isWhole), '');
    } else {
      const body = entries.map((entry) => this.#cells(entry, table.takenAt));
      await print(layOut(this.#columns, body));
    }
    warnIfIncomplete(table);
  }

  /** One line, a row at a time, since all the rows together may be too long for a string. */
  *#jsonPieces(
    table: ProcessTable,
    entries: readonly Entry[],
    isWhole: boolean,
  ): Generator<string> {
    const { rows: _, ...head } = table.toJSON();
    yield `${toJson({ ...head, complete: head.complete && isWhole }).slice(0, -1)},"rows":[`;
    for (const [at, { row, depth }] of entries.entries()) {
      yield (at > 0 ? ',' : '') + toJson({ ...this.#fields(row, table.takenAt), depth });
    }
    yield ']}\n';
  }

  #fields(row: Row, now: number): object {
    if (!this.#areColumnsChosen) return row;
    return Object.fromEntries(this.#columns.map(({ key, value }) => [key, value(row, now)]));
  }

  /** The branches go before the first column of text. */
  #cells({ row, branches = '' }: Entry, now: number): Cell[] {
    const drawn = this.#columns.find(({ kind }) => kind === 'text');
    return this.#columns.map((column) => ({
      text: (column === drawn ? branches : '') + column.show(row, now),
      style: row.zombie ? 'red' : undefined,
    }));
  }
}
