import { arrayOf, checkOptions, checkPid, oneOf } from '../core/checks.js';
import { COLUMNS, type Column, type RowWith } from '../core/rows.js';
import { type Claim, checkTarget, type Target } from '../core/target.js';
import { placeToken, uncheckableToken } from '../core/token.js';
import { currentSystem } from '../system/current.js';
import type { Query, Reading, System } from '../system/system.js';
import { partialTable, tableOf, wholeTable } from './from-reading.js';
import type { ProcessTable } from './table.js';

/** What `snapshot` reads. With both `root` and `pids`, a process must satisfy both. */
export interface SnapshotOptions<C extends Column = never> {
  /** Columns beyond the base row. One that is not asked for costs nothing. */
  include?: readonly C[] | undefined;
  /** Only this process and its descendants. */
  root?: Target | undefined;
  /** Only these processes. */
  pids?: readonly number[] | undefined;
}

interface Request {
  include: Column[];
  root: Claim;
  pids: number[];
}

const CHECKS = { include: arrayOf(oneOf(COLUMNS)), root: checkTarget, pids: arrayOf(checkPid) };

/** The root's PID, unless it is known to be gone without looking. */
function rootPids(system: System, root: Claim): number[] {
  if (root.token !== undefined) {
    const place = placeToken(root.token, system.host());
    if (place === 'gone') return [];
    if (place !== 'here') throw uncheckableToken(root.token, place);
  }
  return root.pid === undefined || root.exited ? [] : [root.pid];
}

function toQuery(system: System, { include: columns, root, pids }: Partial<Request>): Query {
  if (root) {
    const roots = rootPids(system, root);
    return { scope: roots.length > 0 ? 'trees' : 'pids', pids: roots, columns };
  }
  return pids ? { scope: 'pids', pids, columns } : { scope: 'all', columns };
}

function toTable(system: System, { root, pids }: Partial<Request>, reading: Reading): ProcessTable {
  if (!root) return tableOf(system, reading, pids);
  const read = wholeTable(system, reading);
  const top = root.pid === undefined ? undefined : read.get(root.pid);
  const isRoot = top && (root.token === undefined || root.token === top.startToken);
  const tree = isRoot ? [top, ...read.descendants(top)] : [];
  const wanted = pids && new Set(pids);
  const rows = wanted ? tree.filter((row) => wanted.has(row.pid)) : tree;
  return partialTable(system, rows, read.complete);
}

/** Reads the process table in one pass. Throws a `ProcessTableError` if it cannot. */
export function snapshot<C extends Column = never>(
  options?: SnapshotOptions<C>,
): ProcessTable<RowWith<C>> {
  const system = currentSystem();
  const request = checkOptions<Request>(options, CHECKS);
  const reading = system.read(toQuery(system, request));
  return toTable(system, request, reading) as ProcessTable<RowWith<C>>;
}

/** The same as `snapshot`, read off the main thread. */
export async function snapshotAsync<C extends Column = never>(
  options?: SnapshotOptions<C>,
): Promise<ProcessTable<RowWith<C>>> {
  const system = currentSystem();
  const request = checkOptions<Request>(options, CHECKS);
  // A bare PID means whoever holds it now, not when the pool gets round to us.
  if (request.root && request.root.token === undefined) {
    const { rows, unreadable } = system.read({
      scope: 'pids',
      pids: rootPids(system, request.root),
    });
    if (rows[0]) request.root = { pid: rows[0].pid, token: rows[0].startToken };
    else if (unreadable.length === 0) request.root.exited = true;
  }
  const reading = await system.readAsync(toQuery(system, request));
  return toTable(system, request, reading) as ProcessTable<RowWith<C>>;
}
