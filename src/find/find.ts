import type { Column } from '../core/columns.js';
import { ProcessTableError } from '../core/errors.js';
import type { AskedRow, ProcessRow } from '../core/rows.js';
import { currentSystem } from '../system/current.js';
import { type Reads, readInBackground, readNow } from '../system/reads.js';
import type { System } from '../system/system.js';
import { partialTable } from '../table/from-reading.js';
import type { ProcessTable } from '../table/table.js';
import { callerAndAncestors } from './caller.js';
import { Candidates } from './candidates.js';
import { stagesOf } from './conditions.js';
import { keepUsers } from './files.js';
import { searchListeners } from './holders.js';
import { type CheckedQuery, checkQuery, type FindQuery } from './query.js';
import { membersOf } from './root.js';

const MOST_SEARCHES = 4;

function* keepHolders(candidates: Candidates, port: number): Reads<void> {
  const { found, withheld, hidden } = yield* searchListeners({
    port,
    protocol: undefined,
    among: [],
  });
  const holders = found.flatMap((listener) => listener.holders ?? []);
  if (found.length > 0 && holders.length === 0) {
    const message =
      `EACCES: port ${port} is in use, but the system will not show by whom. ` +
      "The holder may be another user's process, or be outside this container";
    throw new ProcessTableError(message, { code: 'EACCES' });
  }
  const isWhole = !hidden && found.every((listener) => listener.holders !== null);
  candidates.keepOnly(holders, withheld, isWhole);
}

interface Result {
  rows: ProcessRow[];
  complete: boolean;
  /** Whether a process that matched, or held the port, exited before the last read. */
  lostAny: boolean;
}

function* searchOnce(system: System, query: CheckedQuery): Reads<Result> {
  const candidates = new Candidates();
  const stages = stagesOf(query, system.rules);
  if (query.root) {
    const { rows, complete } = membersOf(system, query.root);
    candidates.keepOnly(rows, [], complete);
  }
  if (query.port !== undefined) yield* keepHolders(candidates, query.port);
  if (query.file !== undefined) yield* keepUsers(candidates, 'file', query.file);
  if (query.cwd !== undefined) yield* keepUsers(candidates, 'cwd', query.cwd);
  // Even with no other condition, a look at the rows rules out zombies and the kernel's threads.
  for (const stage of stages.length > 0 ? stages : [[]]) yield* candidates.narrow(stage);
  if (!query.includeCaller && !candidates.isEmpty) candidates.remove(callerAndAncestors(system));
  candidates.dropUnsure();
  const areHolders = [query.port, query.file, query.cwd].some((it) => it !== undefined);
  const strangersLost = areHolders ? 0 : candidates.exits;

  // One last read, so that each row is one observation, with the columns that were asked for alone.
  const variables = query.env?.map(([name]) => name) ?? [];
  const rows = yield* candidates.narrow([
    { columns: query.include ?? [], variables, test: () => true },
  ]);
  return { rows, complete: candidates.isComplete, lostAny: candidates.exits > strangersLost };
}

// A process that forks and exits, as a daemon does, leaves its sockets and variables to a child that
// the search has not seen. An empty table would then say that the port is free, or the run cleaned up.
function* search(system: System, query: CheckedQuery): Reads<ProcessTable> {
  for (let searches = 1; ; searches++) {
    const { rows, complete, lostAny } = yield* searchOnce(system, query);
    if (rows.length > 0 || !lostAny) return partialTable(system, rows, complete);
    if (searches === MOST_SEARCHES) return partialTable(system, rows, false);
  }
}

/**
 * The live processes for which every condition holds. The table is not `complete` if a process that
 * might have matched could not be read.
 */
export function find<C extends Column = never, E extends string = never>(
  query: FindQuery<C, E>,
): ProcessTable<AskedRow<C, E>> {
  const system = currentSystem();
  return readNow(system, search(system, checkQuery(query))) as ProcessTable<AskedRow<C, E>>;
}

/** The same as `find`, read off the main thread. */
export async function findAsync<C extends Column = never, E extends string = never>(
  query: FindQuery<C, E>,
): Promise<ProcessTable<AskedRow<C, E>>> {
  const system = currentSystem();
  const table = await readInBackground(system, search(system, checkQuery(query)));
  return table as ProcessTable<AskedRow<C, E>>;
}
