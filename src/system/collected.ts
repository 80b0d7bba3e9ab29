import type { BaseRow } from '../core/rows.js';
import type { System } from './system.js';

/**
 * Whether the row is of an exited child of the caller on Windows, which the public reads report as
 * gone.
 *
 * On POSIX Node reaps a child before it emits 'exit', so a listener finds the child gone. On
 * Windows Node closes its handle only after that event, and until then the child still has a row.
 * We cannot tell whether the event has come, so the child counts as gone as soon as it has exited.
 * Kills and waits still use the row, to find its orphans and its exit code.
 */
export function isCollected(system: System, row: BaseRow): boolean {
  return row.zombie && row.ppid === system.pid && system.rules.handleReservesPid;
}
