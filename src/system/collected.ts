import type { BaseRow } from '../core/rows.js';
import type { System } from './system.js';

/**
 * Whether the row is of a child of the caller that the public reads must take for gone. On POSIX
 * Node reaps a child before it emits 'exit'. On Windows it closes its handle only after that event,
 * and nothing tells us whether the event has come, so the child is gone as soon as it has exited.
 * Kills and waits still use the row, for its orphans and its exit code.
 */
export function isCollected(system: System, row: BaseRow): boolean {
  return row.zombie && row.ppid === system.pid && system.rules.handleReservesPid;
}
