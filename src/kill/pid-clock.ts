// A number that has not been handed out again still means what it meant.
import type { ProcessRow } from '../core/rows.js';
import type { Platform } from '../core/signals.js';
import type { PidClock } from '../system/system.js';

// For systems that do not tell where they stand in handing out PIDs: fewer than they have to give,
// and more forks than they manage.
const ASSUMED_PIDS = { linux: 30_000, darwin: 60_000, win32: 0 };
const ASSUMED_FORKS_PER_MS = 20;
// After wrapping round, PIDs start again at this or lower.
const FIRST_PID = 300;

export interface ClockReading extends PidClock {
  /** For an estimate: when `lastPid` was handed out, and at most how many numbers are in use. */
  estimated?: { issuedAt: number; inUse: number };
}

/** Whether `pid` may have been handed out between two readings of the clock. */
export function mayHaveBeenIssued(pid: number, from: ClockReading, to: ClockReading): boolean {
  // An estimate counts forks from another zero than the kernel does.
  if (!from.estimated !== !to.estimated) return true;
  if (to.forks - from.forks >= Math.min(from.lap, to.lap)) return true;
  if (mayHaveComeRoundUnseen(pid, from, to)) return true;
  return from.lastPid <= to.lastPid
    ? pid > from.lastPid && pid <= to.lastPid
    : pid > from.lastPid || pid <= to.lastPid;
}

/**
 * Short-lived processes leave no trace in an estimate. If they had time for a lap, the count may
 * have stood anywhere at `from`, and so the numbers just behind `to` may all be new.
 */
function mayHaveComeRoundUnseen(pid: number, from: ClockReading, to: ClockReading): boolean {
  if (!from.estimated || !to.estimated) return false;
  const unseenMs = to.estimated.issuedAt - from.estimated.issuedAt;
  if (unseenMs * ASSUMED_FORKS_PER_MS < Math.min(from.lap, to.lap)) return false;
  const behind = to.lastPid - (pid <= to.lastPid ? pid : FIRST_PID);
  return behind <= to.forks - from.forks + to.estimated.inUse;
}

/** PIDs count up, so the youngest process shows about how far they have got. */
export function estimateClock(
  platform: Platform,
  rows: readonly ProcessRow[],
  now: number,
): ClockReading {
  let youngest = rows[0];
  for (const row of rows) if (youngest && row.startTime >= youngest.startTime) youngest = row;
  return {
    lastPid: youngest?.pid ?? 0,
    forks: now * ASSUMED_FORKS_PER_MS,
    lap: ASSUMED_PIDS[platform] - rows.length,
    // Each process holds its own number, its group's and its session's.
    estimated: { issuedAt: youngest?.startTime ?? 0, inUse: 3 * rows.length },
  };
}
