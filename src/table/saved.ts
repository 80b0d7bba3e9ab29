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
  outOfRange,
  wrongType,
  wrongValue,
} from '../core/checks.js';
import { withCode } from '../core/errors.js';
import type { BaseRow } from '../core/rows.js';

/** A table as `toJSON` gives it and `ProcessTable.from` takes it. */
export interface TableJSON<Row> {
  version: 1;
  complete: boolean;
  takenAt: number;
  rows: Row[];
}

const MAX_TEXT_LENGTH = 128 * 2 ** 20;

function nullable<T>(check: Check<T>): Check<T | null> {
  return (value, name) => (value === null ? null : check(value, name));
}

const checkId = integerFrom(0, MAX_PID);

// Checked where present: rows written by hand for a test rarely have them all.
const FIELDS: [string, Check<unknown>][] = Object.entries({
  pgid: nullable(checkId),
  sid: nullable(checkId),
  startTime: checkNumber,
  zombie: checkBoolean,
  name: checkString,
  state: nullable(checkString),
  uid: nullable(checkNumber),
  threads: nullable(checkNumber),
  cpuTimeMs: nullable(checkNumber),
  rssBytes: nullable(checkNumber),
  tpgid: nullable(checkNumber),
  argv: nullable(arrayOf(checkString)),
  exe: nullable(checkString),
  cwd: nullable(checkString),
});

const copyRow: Check<BaseRow> = (value, name) => {
  if (!isRecord(value)) throw wrongType(name, 'a row', value);
  const row = { ...value };
  checkPid(row.pid, `${name}.pid`);
  checkId(row.ppid, `${name}.ppid`);
  checkString(row.startToken, `${name}.startToken`);
  for (const [key, check] of FIELDS) {
    if (row[key] !== undefined) row[key] = check(row[key], `${name}.${key}`);
  }
  return row as unknown as BaseRow;
};

function copyRows(value: unknown): BaseRow[] {
  const rows = arrayOf(copyRow)(value, 'rows').sort((a, b) => a.pid - b.pid);
  const twice = rows.find((row, index) => row.pid === rows[index + 1]?.pid);
  if (twice) throw wrongValue('rows', 'rows whose PIDs differ, but one is repeated', twice.pid);
  return rows;
}

function parseText(text: string): unknown {
  if (text.length > MAX_TEXT_LENGTH) {
    throw outOfRange('json.length', `at most ${MAX_TEXT_LENGTH} characters`, text.length);
  }
  try {
    return JSON.parse(text.replace(/^\ufeff/, ''));
  } catch (cause) {
    const error = new TypeError('The saved table is not valid JSON', { cause });
    throw withCode(error, 'ERR_INVALID_ARG_VALUE');
  }
}

/** Checks and copies rows, a saved table, or the JSON text of either. */
export function readSaved(source: unknown): TableJSON<BaseRow> {
  const saved = typeof source === 'string' ? parseText(source) : source;
  if (Array.isArray(saved)) {
    return { version: 1, complete: true, takenAt: Date.now(), rows: copyRows(saved) };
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
