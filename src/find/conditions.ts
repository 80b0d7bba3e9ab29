// The conditions that a row can answer, grouped by what their columns cost to read.
import type { Column } from '../core/columns.js';
import { ownValue } from '../core/own.js';
import { isChildOf, type RowWith, type Variables } from '../core/rows.js';
import { dateNow } from '../system/originals.js';
import type { System } from '../system/system.js';
import type { CheckedQuery } from './query.js';

/** Null: the value was withheld, so it may or may not hold. */
export type Answer = boolean | null;

/** A row has only the columns that its conditions asked for. */
export type TestedRow = RowWith<Column> & Variables;

export interface Condition {
  columns: Column[];
  variables: string[];
  test(row: TestedRow): Answer;
}

function onColumn<C extends Column>(
  column: C,
  test: (value: NonNullable<TestedRow[C]>, row: TestedRow) => boolean,
): Condition {
  return {
    columns: [column],
    variables: [],
    test(row) {
      const value = row[column];
      return value === null ? null : test(value, row);
    },
  };
}

// `search`, unlike `test`, keeps no position between one row and the next under the flags g and y.
export function matches(text: string, pattern: RegExp): boolean {
  return text.search(pattern) >= 0;
}

function isOlderThan(ms: number): Condition {
  const latest = dateNow() - ms;
  return { columns: [], variables: [], test: (row) => row.startTime <= latest };
}

function hasUser(user: string | number): Condition {
  return onColumn(typeof user === 'number' ? 'uid' : 'user', (value) => value === user);
}

function hasParent(ppid: number, system: System): Condition {
  // On Windows an orphan keeps its dead parent's PID as `ppid`, so compare its age with the PID's
  // present holder.
  const parent =
    system.rules.keepsStaleParentIds && system.read({ scope: 'pids', pids: [ppid] }).rows[0];
  return {
    columns: [],
    variables: [],
    test: (row) => (parent ? isChildOf(row, parent) : row.ppid === ppid),
  };
}

function hasCommand(command: string | RegExp): Condition {
  return onColumn('argv', (argv) => {
    const line = argv.join(' ');
    return typeof command === 'string' ? line.includes(command) : matches(line, command);
  });
}

function hasVariables(wanted: NonNullable<CheckedQuery['env']>): Condition {
  return {
    columns: [],
    variables: wanted.map(([name]) => name),
    test: ({ env }) =>
      env &&
      wanted.every(([name, value]) => {
        const actual = ownValue(env, name);
        return value === true ? actual !== undefined : actual === value;
      }),
  };
}

function given<T>(value: T | undefined, toCondition: (value: T) => Condition): Condition[] {
  return value === undefined ? [] : [toCondition(value)];
}

/** The conditions that cost little, and can share one read. */
export function cheapConditions(query: CheckedQuery, system: System): Condition[] {
  return [
    ...given(query.olderThanMs, isOlderThan),
    ...given(query.ppid, (ppid) => hasParent(ppid, system)),
    ...given(query.user, hasUser),
  ];
}

/**
 * The conditions for which the kernel must lock the process's memory. Each gets a read of its own.
 */
export function costlyConditions(query: CheckedQuery): Condition[] {
  return [...given(query.command, hasCommand), ...given(query.env, hasVariables)];
}
