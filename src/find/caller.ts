import { isChildOf, type ProcessRow } from '../core/rows.js';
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
      // A parent that cannot be read is still a parent, but Windows' id may be a dead one's.
      if (!system.rules.keepsStaleParentIds) line.add(row.ppid);
      break;
    }
  }
  return line;
}
