// Rows as `ps` would print them, which is what the originals pass on.
import type { ProcessRow, RowWith } from '../index.js';

/** Windows has no zombies: there such a row is only the trace of a handle that is still open. */
export function isListed(row: ProcessRow): boolean {
  return !row.zombie || process.platform !== 'win32';
}

/** A process chooses its name and arguments, and must not reach a terminal through them. */
function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, '?');
}

/** The `comm` column. */
export function shortName(row: ProcessRow): string {
  return printable(row.name);
}

/** The `args` column. */
export function commandLine(row: RowWith<'argv' | 'exe'>): string {
  // A rewritten title leaves empty arguments behind it, hence the trim.
  const line = printable((row.argv ?? []).join(' ').replaceAll('\n', ' ')).trim();
  if (line !== '') return line;
  const name = printable(row.name);
  if (process.platform !== 'darwin') return row.zombie ? `[${name}] <defunct>` : `[${name}]`;
  // macOS withholds the arguments of other users' processes, but not the executable.
  return row.zombie ? '<defunct>' : printable(row.exe ?? `(${name})`);
}

const LETTERS = { running: 'R', sleeping: 'S', waiting: 'D', stopped: 'T', zombie: 'Z' };

/** The `stat` column, without the flags for priority and locked memory. */
export function stateCode(row: RowWith<'state' | 'threads' | 'tpgid'>): string {
  const isDarwin = process.platform === 'darwin';
  let code = row.state === null ? '?' : LETTERS[row.state];
  if (isDarwin && row.state === 'waiting') code = 'U';
  if (row.sid === row.pid) code += 's';
  if (!isDarwin && (row.threads ?? 1) > 1) code += 'l';
  if (row.tpgid !== null && row.tpgid === row.pgid) code += '+';
  return code;
}

/** The `%cpu` and `%mem` columns, which are cut to one decimal and not rounded. */
export function percentage(part: number | null, whole: number): number {
  return part !== null && whole > 0 ? Math.floor((1000 * part) / whole) / 10 : 0;
}
