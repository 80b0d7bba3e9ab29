// The conditions that a row can answer, grouped by what their columns cost to read.
import type { Column } from '../core/columns.js';
import { ownValue } from '../core/own.js';
import type { RowWith, Variables } from '../core/rows.js';
import { dateNow } from '../system/originals.js';
import type { Rules } from '../system/rules.js';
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
function matches(text: string, pattern: RegExp): boolean {
  return text.search(pattern) >= 0;
}

function isOlderThan(ms: number): Condition {
  const latest = dateNow() - ms;
  return { columns: [], variables: [], test: (row) => row.startTime <= latest };
}

function hasUser(user: string | number): Condition {
  return onColumn(typeof user === 'number' ? 'uid' : 'user', (value) => value === user);
}

function hasName(name: string | RegExp, rules: Rules): Condition {
  const fits = (text: string) => (typeof name === 'string' ? text === name : matches(text, name));
  const mayFitInFull = (cut: string) => typeof name !== 'string' || name.startsWith(cut);
  return {
    columns: ['program', 'exe'],
    variables: [],
    test(row) {
      if (fits(row.program) || fits(row.name)) return true;
      if (row.exe !== null) return false;
      // With the executable withheld, `program` only repeats the name, which may not be the file's.
      const isCut = row.name.length >= rules.longestName;
      return rules.isThreadName(row.name) || (isCut && mayFitInFull(row.name)) ? null : false;
    },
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

/**
 * Each stage is one read, of the processes that passed the stages before it. The arguments and the
 * environment come last: to read them the kernel must lock the process's memory.
 */
export function stagesOf(query: CheckedQuery, rules: Rules): Condition[][] {
  const given = <T>(value: T | undefined, toCondition: (value: T) => Condition) =>
    value === undefined ? [] : [toCondition(value)];
  return [
    [
      ...given(query.olderThanMs, isOlderThan),
      ...given(query.user, hasUser),
      ...given(query.name, (name) => hasName(name, rules)),
    ],
    given(query.command, hasCommand),
    given(query.env, hasVariables),
  ].filter((stage) => stage.length > 0);
}
