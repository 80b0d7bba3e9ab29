// Proves that a PID has not been reused, for a target that was gone before we first looked.
//
// When the target was born, the PID clock's `lastPid` was the target's PID, and its count of forks
// was at least that of any earlier reading, or 0 if we have none. A PID comes round again only
// after a lap of forks. So if fewer have happened since that reading, nobody else has had the PID.
import type { Claim } from '../core/target.js';
import { startOf } from '../core/token.js';
import type { PidClock, System } from '../system/system.js';

const READINGS_PER_LAP = 8;

interface ClockLog {
  first: PidClock;
  /** Every child that we had had by the first reading, if that could be told. */
  childrenAtFirst: readonly number[] | null;
  /** Readings from the last lap, oldest first. An older one would prove nothing. */
  recent: PidClock[];
}

const logs = new WeakMap<System, ClockLog>();

export function rememberClock(system: System, clock: PidClock): void {
  const log = logs.get(system) ?? {
    first: clock,
    childrenAtFirst: system.childrenEver(),
    recent: [],
  };
  logs.set(system, log);
  const last = log.recent.at(-1);
  if (last && clock.forks - last.forks < clock.lap / READINGS_PER_LAP) return;
  log.recent = [...log.recent.filter(({ forks }) => clock.forks - forks < clock.lap), clock];
}

/**
 * Our first reading of the clock, if it can serve as one from before this child's birth. A
 * ChildProcess does not say when it started, so no later reading can be used.
 */
function firstIfEarlier({ first, childrenAtFirst }: ClockLog, pid: number): PidClock | undefined {
  if (!childrenAtFirst) return undefined;
  // The reading serves if the child was born after it. It also serves for an older child whose PID
  // the clock had just passed, since that PID was then still a lap away from reuse.
  const isJustBehind = pid <= first.lastPid && first.lastPid - pid < first.lap;
  return isJustBehind || !childrenAtFirst.includes(pid) ? first : undefined;
}

function clockAt(pid: number, earlier: PidClock | undefined): PidClock {
  return { forks: 0, lap: Number.POSITIVE_INFINITY, tick: 0, ...earlier, lastPid: pid };
}

/**
 * The clock at the birth of a process whose raw start time is known. Its `forks` is a lower bound.
 */
export function clockAtStart(system: System, pid: number, start: bigint): PidClock {
  const earlier = logs.get(system)?.recent.findLast(({ tick }) => tick <= start);
  return clockAt(pid, earlier);
}

/**
 * The clock at the target's birth. Undefined for a bare PID, which says nothing of when its process
 * was born: that may even have been in an earlier boot.
 */
export function clockAtBirth(system: System, { pid, token, child }: Claim): PidClock | undefined {
  if (pid === undefined) return undefined;
  if (token !== undefined) return clockAtStart(system, pid, startOf(token));
  const log = logs.get(system);
  return child ? clockAt(pid, log && firstIfEarlier(log, pid)) : undefined;
}

/**
 * Whether the PID clock proves that the target's PID has not been handed out again since its birth.
 */
export function hasKeptItsPid(system: System, claim: Claim): boolean {
  const [birth, now] = [clockAtBirth(system, claim), system.pidClock()];
  return !!birth && !!now && now.forks - birth.forks < Math.min(birth.lap, now.lap);
}
