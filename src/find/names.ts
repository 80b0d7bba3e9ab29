// Who has a name. The kernel keeps only its first 15 or 16 bytes, so the rest is sought elsewhere.
import { basename } from 'node:path';
import type { RowWith } from '../core/rows.js';
import type { Reads } from '../system/reads.js';
import type { Rules } from '../system/rules.js';
import type { Candidates } from './candidates.js';
import { type Answer, type Condition, matches } from './conditions.js';

type Name = string | RegExp;

type NamedRow = RowWith<'program' | 'exe'>;

// A script comes after its interpreter, and after that one's option if it has one.
const NAMING_ARGUMENTS = 3;

function fits(name: Name, text: string): boolean {
  return typeof name === 'string' ? text === name : matches(text, name);
}

function isNamed(name: Name, row: NamedRow): boolean {
  return fits(name, row.name) || fits(name, row.program);
}

/** What is left of a name that may have been cut, even in the middle of a character. */
function stemOf(row: NamedRow, rules: Rules): string | undefined {
  return Buffer.byteLength(row.name) < rules.longestName
    ? undefined
    : row.name.replace(/\ufffd$/, '');
}

/**
 * A first test, which reads no arguments. It passes a process whose name matches, or may match once
 * its cut-off end is known.
 */
function mayBeNamed(name: Name, rules: Rules): Condition {
  return {
    columns: ['program', 'exe'],
    variables: [],
    test(row) {
      if (isNamed(name, row)) return true;
      const stem = stemOf(row, rules);
      if (stem !== undefined && (typeof name !== 'string' || name.startsWith(stem))) return true;
      // With the executable withheld, `program` only repeats the name, which may not be the file's.
      return row.exe === null && rules.isThreadName(row.name) ? null : false;
    },
  };
}

/**
 * Seeks the whole of a name that was cut to `stem`: in the title that the process set, or in the
 * link, script or program that it ran.
 */
function fullNameOf(row: NamedRow & RowWith<'argv'>, stem: string): string | undefined {
  const words = (row.argv ?? []).slice(0, NAMING_ARGUMENTS).map((word) => word.trimEnd());
  const names = [...words.flatMap((word) => [word, basename(word)]), row.program];
  const full = names.find((it) => it.startsWith(stem));
  return full === stem ? undefined : full;
}

function isNamedInFull(name: Name, stem: string, row: NamedRow & RowWith<'argv'>): Answer {
  const full = fullNameOf(row, stem);
  if (full !== undefined) return fits(name, full);
  if (row.exe === null || row.argv === null) return null;
  // No longer name was found. A string may still equal the lost name, unless `program` shows that
  // nothing was cut. A RegExp has been tried on all the text there is, and has failed.
  return typeof name === 'string' && row.program !== stem ? null : false;
}

/** Narrows the candidates to those with this name, and reads for the `others` at the same time. */
export function* keepNamed(
  rules: Rules,
  candidates: Candidates,
  name: Name,
  others: Condition[],
): Reads<void> {
  const passed = yield* candidates.narrow([...others, mayBeNamed(name, rules)]);
  const mayBeCut = (row: NamedRow) =>
    !isNamed(name, row) || (row.name === name && stemOf(row, rules) !== undefined);
  const pids = (passed as NamedRow[]).filter(mayBeCut).map((row) => row.pid);
  const inFull: Condition = {
    columns: ['program', 'exe', 'argv'],
    variables: [],
    test: (row) => isNamed(name, row) || isNamedInFull(name, stemOf(row, rules) ?? row.name, row),
  };
  const rows = (yield* candidates.narrow([inFull], pids)) as (NamedRow & RowWith<'argv'>)[];
  // The kernel shows `worker-number-10` as `worker-number-1`. A search for the short name finds it,
  // unless that is the full name of another match.
  const longer = rows.filter((row) => row.name === name && fullNameOf(row, name) !== undefined);
  if (longer.length < candidates.sureRows.length) candidates.remove(longer.map((row) => row.pid));
}
