// What the command calls a process.
import { type Columns, type ProcessRow, ProcessTableError, snapshot } from '../../index.js';

type Known = Partial<ProcessRow & Pick<Columns, 'program'>> & { pid: number };

const MOST_NAMED = 8;

// Linux names a process after its first thread, and since version 24 Node gives that thread a name.
const THREAD_NAME = /^(node-)?MainThread$/;

/** Each process's program, by token. It is kept because a dead process's can no longer be read. */
const programs = new Map<string | undefined, string>();

/** Looks up the program of each process whose name says nothing, while it still lives. */
export function learnPrograms(rows: readonly Known[]): void {
  const pids = rows
    .filter(({ name = '', startToken }) => THREAD_NAME.test(name) && !programs.has(startToken))
    .map(({ pid }) => pid);
  if (pids.length === 0) return;
  try {
    for (const row of snapshot({ pids, include: ['program'] })) {
      programs.set(row.startToken, row.program);
    }
  } catch (error) {
    // A poor name is better than a kill that ends half way.
    if (!(error instanceof ProcessTableError)) throw error;
  }
}

/** The process's program if its name is only that of a thread, and the program is known. */
export function programOf({ name = '', program, startToken }: Known): string | undefined {
  return THREAD_NAME.test(name) ? (program ?? programs.get(startToken)) : undefined;
}

export function labelOf(row: Known): string | undefined {
  return programOf(row) ?? row.name;
}

/** The arguments, or the name in brackets where there are none, as in ps(1). */
export function commandOf(row: ProcessRow & Partial<Columns>): string {
  // A process that rewrites its title fills the rest of the space with blanks or empty arguments.
  return row.argv?.join(' ').replace(/(?<! ) +$/, '') || `[${labelOf(row)}]`;
}

/** As "4242 (node), 4243 (sh) and 5 more". */
export function nameProcesses(rows: readonly Known[]): string {
  const named = rows.slice(0, MOST_NAMED);
  learnPrograms(named);
  const names = named.map((row) => (row.name ? `${row.pid} (${labelOf(row)})` : `${row.pid}`));
  const rest = rows.length - names.length;
  return `${names.join(', ')}${rest > 0 ? ` and ${rest} more` : ''}`;
}
