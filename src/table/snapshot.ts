import { arrayOf, checkOptions } from '../core/checks.js';
import type { Column } from '../core/columns.js';
import type { AskedRow } from '../core/rows.js';
import { type Claim, isTree, type Target, type TreeTarget } from '../core/target.js';
import { currentSystem } from '../system/current.js';
import type { Query, Reading, System } from '../system/system.js';
import { tableOf, wholeTable } from './from-reading.js';
import { checkRoot, queryOfTrees, type Root, topsOf, treesIn } from './root.js';
import { checkColumns, checkVariableName } from './row-options.js';
import { type Choice, checkChoices, pinNow, Selection } from './selection.js';
import type { ProcessTable } from './table.js';

/** What `snapshot` reads. With both `root` and `pids`, a process must satisfy both. */
export interface SnapshotOptions<C extends Column = never, E extends string = never> {
  /** Columns beyond the base row. One that is not asked for costs nothing. */
  include?: readonly C[] | undefined;
  /** Environment variables to read into `row.env`. No others are returned. */
  env?: readonly E[] | undefined;
  /** Only this process and its descendants, or the members of this tree. */
  root?: Target | TreeTarget | undefined;
  /** Only these processes. */
  pids?: readonly Target[] | undefined;
}

interface Request {
  include: Column[];
  env: string[];
  root: Root;
  pids: Choice[];
}

const CHECKS = {
  include: checkColumns,
  env: arrayOf(checkVariableName),
  root: checkRoot,
  pids: checkChoices,
};

/** What to read, and how to make the table of it. */
interface Plan {
  query: Query;
  toTable(reading: Reading): ProcessTable;
}

function scopeOf(system: System, tops?: Claim[], selection?: Selection): Query {
  if (tops) return queryOfTrees(system, tops);
  return selection ? { scope: 'pids', pids: selection.pids } : { scope: 'all' };
}

function plan(system: System, { include: columns, env, root, pids }: Partial<Request>): Plan {
  const tops = root && topsOf(root);
  const selection = pids && new Selection(system, pids);
  return {
    query: { ...scopeOf(system, tops, selection), columns, env },
    toTable(reading) {
      const inTree = tops ? treesIn(wholeTable(system, reading), tops) : reading.rows;
      const rows = selection ? selection.filter(inTree) : inTree;
      return tableOf(system, { ...reading, rows }, !root && !selection);
    },
  };
}

/** Reads the process table in one pass. Throws a `ProcessTableError` if it cannot. */
export function snapshot<C extends Column = never, E extends string = never>(
  options?: SnapshotOptions<C, E>,
): ProcessTable<AskedRow<C, E>> {
  const system = currentSystem();
  const { query, toTable } = plan(system, checkOptions<Request>(options, CHECKS));
  return toTable(system.read(query)) as ProcessTable<AskedRow<C, E>>;
}

/** The same as `snapshot`, read off the main thread. */
export async function snapshotAsync<C extends Column = never, E extends string = never>(
  options?: SnapshotOptions<C, E>,
): Promise<ProcessTable<AskedRow<C, E>>> {
  const system = currentSystem();
  const request = checkOptions<Request>(options, CHECKS);
  // A target without a token means whoever holds its PID now, not when the read gets its turn.
  if (request.root && !isTree(request.root)) [request.root] = pinNow(system, [request.root]);
  if (request.pids) request.pids = pinNow(system, request.pids);
  const { query, toTable } = plan(system, request);
  return toTable(await system.readAsync(query)) as ProcessTable<AskedRow<C, E>>;
}
