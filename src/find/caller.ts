import type { AllColumns } from '../core/columns.js';
import { isChildOf, type ProcessRow } from '../core/rows.js';
import { type Reads, readRows } from '../system/reads.js';
import type { System } from '../system/system.js';

const MOST_RESTARTS = 8;

/** The PIDs of the caller and its ancestors, as far up as the system shows them. */
export function callerAndAncestors(system: System): Set<number> {
  const rowOf = (pid: number): ProcessRow | undefined =>
    pid > 0 ? system.read({ scope: 'pids', pids: [pid] }).rows[0] : undefined;
  const line = new Set([system.pid]);
  let row = rowOf(system.pid);
  for (let restarts = 0; row && restarts < MOST_RESTARTS; ) {
    const parent = rowOf(row.ppid);
    if (parent && isChildOf(row, parent) && !line.has(parent.pid)) {
      line.add(parent.pid);
      row = parent;
    } else if (rowOf(row.pid)?.ppid !== row.ppid) {
      // An ancestor exited as we climbed, and the line now leads to whoever adopted its child.
      restarts++;
      line.clear();
      line.add(system.pid);
      row = rowOf(system.pid);
    } else {
      // A parent that cannot be read is still an ancestor. On Windows, though, `ppid` may be a dead
      // process's.
      if (!system.rules.keepsStaleParentIds) line.add(row.ppid);
      break;
    }
  }
  return line;
}

/**
 * The PIDs of the `matches` that are only forked copies of a match in `line`, the caller and its
 * ancestors. An example is the subshell that runs the rest of the caller's pipeline. A copy has run
 * no program since its fork, and has its parent's arguments. Both tests are needed: the first alone
 * would take in a daemon that init has adopted, and the second a cluster's worker.
 */
export function* forkedCopiesOf(line: ReadonlySet<number>, matches: ProcessRow[]): Reads<number[]> {
  const copies: number[] = [];
  let parents = new Set(matches.map(({ pid }) => pid).filter((pid) => line.has(pid)));
  for (;;) {
    const children = matches.filter(({ pid, ppid }) => parents.has(ppid) && !line.has(pid));
    if (children.length === 0) return copies;
    const forks = yield* readRows({
      scope: 'pids',
      pids: children.map(({ pid }) => pid),
      columns: ['forked'],
    });
    const pids = (forks.rows as (ProcessRow & AllColumns)[]).flatMap((row) =>
      row.forked ? [row.pid, row.ppid] : [],
    );
    const rows = (yield* readRows({ scope: 'pids', pids, columns: ['argv'] })).rows as (ProcessRow &
      AllColumns)[];
    const commands = new Map(rows.map((row) => [row.pid, row.argv?.join('\0')]));
    const isCopy = ({ pid, ppid }: ProcessRow) =>
      commands.get(pid) && commands.get(pid) === commands.get(ppid);
    parents = new Set(children.filter(isCopy).map(({ pid }) => pid));
    copies.push(...parents);
  }
}
