// A supervisor restarts a server that we have killed, and a look at the port right after the kill
// would come too soon to see that. No event announces a restart, so we keep looking for as long as
// the supervisor, or anything that it has just started, is running.
import { type ProcessRow, type RowWith, snapshot, status } from '../index.js';

const PAUSE_MS = 10;
// The limit for a parent that is always busy, whose activity says nothing about a restart.
const LONGEST_WAIT_MS = 2000;

// Taken now, before a test can fake it.
const { setTimeout } = globalThis;

type Row = RowWith<'state' | 'cpuTimeMs'>;

/**
 * Call it before the kill. The function that it returns is for afterwards, and resolves to what
 * `look` finds, or to nothing once the nearest surviving ancestors of the `doomed`, and all that
 * they have started since, have come to rest.
 */
export function expectRestart(
  doomed: readonly ProcessRow[],
): <Found>(look: (mayRestart: boolean) => Found[] | Promise<Found[]>) => Promise<Found[]> {
  const before = snapshot();
  const lines = doomed.map((row) => before.ancestors(row));
  let work = new Map<string, number | null>();

  function isAnyAtWork(supervisors: ProcessRow[]): boolean {
    const rows = supervisors.flatMap((root) => {
      const table = snapshot({ root, include: ['state', 'cpuTimeMs'] });
      const born = table.children(root).filter((row) => !before.get(row));
      return [table.get(root) ?? [], born, ...born.map((row) => table.descendants(row))].flat();
    });
    // `state` is only that of the main thread, which may be waiting for the others. So a new
    // process is at rest only once its CPU time stops growing. An older one counts as active at its
    // first reading, which gives it one pause in which to wake.
    const workOf = (row: Row) => (before.get(row) ? 0 : row.cpuTimeMs);
    const earlier = work;
    work = new Map(rows.map((row) => [row.startToken, workOf(row)]));
    const hasMoved = (row: Row) => earlier.get(row.startToken) !== workOf(row);
    return rows.some((row) => row.state === 'running' || row.state === 'waiting' || hasMoved(row));
  }

  return async (look) => {
    for (const deadline = process.uptime() + LONGEST_WAIT_MS / 1000; ; ) {
      const nearest = lines.map((line) => line.find((row) => status(row) === 'alive'));
      // The caller is never taken for a supervisor: it is always running, and knows what it has
      // started.
      const supervisors = [...new Set(nearest)].flatMap((row) =>
        row && row.pid !== process.pid ? row : [],
      );
      const isLate = process.uptime() > deadline;
      const mayRestart = !isLate && isAnyAtWork(supervisors);
      try {
        const found = await look(mayRestart);
        if (found.length > 0 || !mayRestart) return found;
      } catch (error) {
        // A socket may outlast its holder by a moment, as under Wine, and is then held by nobody seen.
        if (isLate || (error as NodeJS.ErrnoException).code !== 'EACCES') throw error;
      }
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
  };
}
