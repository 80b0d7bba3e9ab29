import {
  arrayOf,
  type Check,
  checkBoolean,
  checkNumber,
  checkPid,
  checkString,
  integerFrom,
  isRecord,
  MAX_PID,
  wrongType,
  wrongValue,
} from '../core/checks.js';
import { COLUMN_KINDS, COLUMNS, type ColumnKind } from '../core/columns.js';
import { withCode } from '../core/errors.js';
import { ownValue } from '../core/own.js';
import type { BaseRow } from '../core/rows.js';
import { dateNow } from '../system/originals.js';
import { parseSavedText } from './saved-text.js';

/** A table as `toJSON` gives it and `ProcessTable.from` takes it. */
export interface TableJSON<Row> {
  version: 1;
  complete: boolean;
  takenAt: number;
  rows: Row[];
}

function nullable<T>(check: Check<T>): Check<T | null> {
  return (value, name) => (value === null ? null : check(value, name));
}

const checkId = integerFrom(0, MAX_PID);

const KIND_CHECKS: Record<ColumnKind, Check<unknown>> = {
  number: nullable(checkNumber),
  text: nullable(checkString),
  name: checkString,
  list: nullable(arrayOf(checkString)),
  state: nullable(checkString),
};

/** Its error quotes no value, since variables may be secrets. */
const copyVariables: Check<object> = (value, name) => {
  if (isRecord(value) && Object.values(value).every((text) => typeof text === 'string')) {
    return { ...value };
  }
  throw withCode(new TypeError(`"${name}" must be an object of strings`), 'ERR_INVALID_ARG_TYPE');
};

// Checked where present: rows written by hand for a test rarely have them all.
const FIELDS: [string, Check<unknown>][] = Object.entries({
  pgid: nullable(checkId),
  sid: nullable(checkId),
  startTime: checkNumber,
  zombie: checkBoolean,
  name: checkString,
  env: nullable(copyVariables),
  ...Object.fromEntries(COLUMNS.map((column) => [column, KIND_CHECKS[COLUMN_KINDS[column]]])),
});

const copyRow: Check<BaseRow> = (value, name) => {
  if (!isRecord(value)) throw wrongType(name, 'a row', value);
  const row = { ...value };
  checkPid(ownValue(row, 'pid'), `${name}.pid`);
  checkId(ownValue(row, 'ppid'), `${name}.ppid`);
  checkString(ownValue(row, 'startToken'), `${name}.startToken`);
  for (const [key, check] of FIELDS) {
    const field = ownValue(row, key);
    if (field !== undefined) row[key] = check(field, `${name}.${key}`);
  }
  return row as unknown as BaseRow;
};

function copyRows(value: unknown): BaseRow[] {
  const rows = arrayOf(copyRow)(value, 'rows').sort((a, b) => a.pid - b.pid);
  const twice = rows.find((row, index) => row.pid === rows[index + 1]?.pid);
  if (twice) throw wrongValue('rows', 'rows whose PIDs differ, but one is repeated', twice.pid);
  return rows;
}

/** Checks and copies rows, a saved table, or the JSON text of either. */
export function readSaved(source: unknown): TableJSON<BaseRow> {
  const saved = typeof source === 'string' ? parseSavedText(source) : source;
  if (Array.isArray(saved)) {
    return { version: 1, complete: true, takenAt: dateNow(), rows: copyRows(saved) };
  }
  if (!isRecord(saved)) throw wrongType('rowsOrJson', 'an array of rows or a saved table', saved);
  if (saved.version !== 1) {
    throw wrongValue('version', '1, the only format that this release can read', saved.version);
  }
  return {
    version: 1,
    complete: checkBoolean(saved.complete, 'complete'),
    takenAt: checkNumber(saved.takenAt, 'takenAt'),
    rows: copyRows(saved.rows),
  };
}
