import type { Column } from '../core/columns.js';
import type { AskedRow, ProcessRow } from '../core/rows.js';
import { currentSystem } from '../system/current.js';
import { type Reads, readInBackground, readNow } from '../system/reads.js';
import type { System } from '../system/system.js';
import { partialTable } from '../table/from-reading.js';
import type { ProcessTable } from '../table/table.js';
import { callerAndAncestors, forkedCopiesOf } from './caller.js';
import { Candidates } from './candidates.js';
import { cheapConditions, costlyConditions } from './conditions.js';
import { keepUsers } from './files.js';
import { keepNamed } from './names.js';
import { keepHolders } from './port.js';
import { type CheckedQuery, checkQuery, type FindQuery } from './query.js';
import { membersOf } from './root.js';

const MOST_SEARCHES = 4;

/** Applies the conditions that a process's row can answer. Even with none, it rules out zombies. */
function* keepMatching(system: System, candidates: Candidates, query: CheckedQuery): Reads<void> {
  const [cheap, costly] = [cheapConditions(query, system), costlyConditions(query)];
  if (query.name !== undefined) yield* keepNamed(system.rules, candidates, query.name, cheap);
  else if (cheap.length > 0 || costly.length === 0) yield* candidates.narrow(cheap);
  for (const condition of costly) yield* candidates.narrow([condition]);
}

interface Result {
  rows: ProcessRow[];
  complete: boolean;
  /** Whether a process that matched, or held the port or the file, exited before the last read. */
  lostAny: boolean;
}

function* searchOnce(system: System, query: CheckedQuery): Reads<Result> {
  const candidates = new Candidates();
  let climbed: ReadonlySet<number> | undefined;
  const excluded = () => (climbed ??= query.includeCaller ? new Set() : callerAndAncestors(system));
  if (query.root) {
    const { rows, complete } = membersOf(system, query.root);
    candidates.keepOnly(rows, [], complete);
  }
  if (query.port !== undefined) yield* keepHolders(system, candidates, query, excluded);
  if (query.file !== undefined) yield* keepUsers(candidates, 'file', query.file);
  if (query.cwd !== undefined) yield* keepUsers(candidates, 'cwd', query.cwd);
  yield* keepMatching(system, candidates, query);
  if (!query.includeCaller && !candidates.isEmpty) {
    const [line, matches] = [excluded(), candidates.sureRows];
    candidates.remove([...line, ...(yield* forkedCopiesOf(line, matches))]);
    // A forked copy may have matched by its parent's name and then run another program, so that it
    // was not recognised as a copy. Test the conditions again.
    const hasMatchInLine = matches.some(({ pid }) => line.has(pid));
    if (hasMatchInLine) yield* keepMatching(system, candidates, query);
  }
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
