import type { BaseRow } from '../core/rows.js';
import { placeToken } from '../core/token.js';
import { isCollected } from '../system/collected.js';
import { isComplete, type Listing, type System } from '../system/system.js';
import type { ConfirmExits } from './diff.js';
import { everyMissingRowExited, ProcessTable } from './table.js';

/**
 * Confirms exits by a fresh read. A row that is missing from a partial table may only have left
 * that part.
 */
function askSystem(system: System): ConfirmExits {
  return (missing) => {
    const now = system.read({ scope: 'pids', pids: missing.map((row) => row.pid) });
    const mayLive = new Set(now.unreadable.filter((entry) => !entry.exited).map(({ pid }) => pid));
    const live = new Set(now.rows.filter((row) => !row.zombie).map((row) => row.startToken));
    return missing.filter((row) => {
      const place = placeToken(row.startToken, system.host());
      if (place !== 'here') return place === 'gone';
      return !mayLive.has(row.pid) && !live.has(row.startToken);
    });
  };
}

/** The table of a reading of every process. */
export function wholeTable<Row extends BaseRow>(
  system: System,
  reading: Listing<Row>,
  takenAt?: number,
): ProcessTable<Row> {
  const complete = isComplete(reading);
  const confirmExits = complete ? everyMissingRowExited : askSystem(system);
  return ProcessTable.adopt(reading.rows, complete, confirmExits, takenAt);
}

/** The table of some processes, given in any order. */
export function partialTable<Row extends BaseRow>(
  system: System,
  rows: Row[],
  complete: boolean,
  takenAt?: number,
): ProcessTable<Row> {
  rows.sort((a, b) => a.pid - b.pid);
  return ProcessTable.adopt(rows, complete, askSystem(system), takenAt);
}

/** The table that a caller gets. `isWhole`: the reading's rows are those of every process. */
export function tableOf<Row extends BaseRow>(
  system: System,
  reading: Listing<Row>,
  isWhole: boolean,
  takenAt?: number,
): ProcessTable<Row> {
  const rows = reading.rows.filter((row) => !isCollected(system, row));
  return isWhole
    ? wholeTable(system, { ...reading, rows }, takenAt)
    : partialTable(system, rows, isComplete(reading), takenAt);
}
