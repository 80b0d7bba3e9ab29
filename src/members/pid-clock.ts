// A new process, group or session can take the id 4242 only after the kernel has handed out PID
// 4242 again. If its counter has gone from 4300 to 4350 since we last looked, it has not.
import type { ProcessRow } from '../core/rows.js';
import type { Rules } from '../system/rules.js';
import type { PidClock } from '../system/system.js';

// More forks than a system without a PID clock manages.
const ASSUMED_FORKS_PER_MS = 20;
// After wrapping round, PIDs start again at this or lower.
const FIRST_PID = 300;

export interface ClockReading extends PidClock {
  /** Only in an estimate: when `lastPid` was handed out, and at most how many PIDs are in use. */
  estimate?: { issuedAt: number; inUse: number };
}

export function isEstimate(clock: ClockReading): clock is Required<ClockReading> {
  return Object.hasOwn(clock, 'estimate');
}

/** Whether `pid` may have been handed out between two readings of the clock. */
export function mayHaveBeenIssued(pid: number, from: ClockReading, to: ClockReading): boolean {
  // An estimate counts forks from another zero than the kernel does.
  if (isEstimate(from) !== isEstimate(to)) return true;
  if (to.forks - from.forks >= Math.min(from.lap, to.lap)) return true;
  if (mayHaveComeRoundUnseen(pid, from, to)) return true;
  return isBetween(pid, from, to);
}

/** Whether the counter passes `pid` on the shortest way from one reading to the other. */
export function isBetween(pid: number, from: PidClock, to: PidClock): boolean {
  return from.lastPid <= to.lastPid
    ? pid > from.lastPid && pid <= to.lastPid
    : pid > from.lastPid || pid <= to.lastPid;
}

/**
 * An estimate goes by the youngest live process, and so misses the PIDs of those that have already
 * exited. If there was time for such processes to use up a whole lap, the counter may have stood
 * anywhere at `from`, and so the PIDs just behind `to` may all be new.
 */
function mayHaveComeRoundUnseen(pid: number, from: ClockReading, to: ClockReading): boolean {
  if (!isEstimate(from) || !isEstimate(to)) return false;
  const unseenMs = to.estimate.issuedAt - from.estimate.issuedAt;
  if (unseenMs * ASSUMED_FORKS_PER_MS < Math.min(from.lap, to.lap)) return false;
  const behind = to.lastPid - (pid <= to.lastPid ? pid : FIRST_PID);
  return behind <= to.forks - from.forks + to.estimate.inUse;
}

/** PIDs count up, so the youngest process of the whole table shows about how far they have got. */
export function estimateClock(
  rules: Rules,
  rows: readonly ProcessRow[],
  now: number,
): ClockReading {
  let youngest = rows[0];
  for (const row of rows) if (youngest && row.startTime >= youngest.startTime) youngest = row;
  return {
    lastPid: youngest?.pid ?? 0,
    forks: now * ASSUMED_FORKS_PER_MS,
    lap: rules.leastPidsPerLap - rows.length,
    tick: 0,
    // Each process holds its own number, its group's and its session's.
    estimate: { issuedAt: youngest?.startTime ?? 0, inUse: 3 * rows.length },
  };
}
