// A target that is gone before we first look leaves nothing but its number. But at its birth the PID
// clock stood at that number, and had counted no fewer forks than at any earlier reading, or at
// boot. If less than a lap has passed since, nobody else has had the number.
import type { Claim } from '../core/target.js';
import { startOf } from '../core/token.js';
import type { PidClock, System } from '../system/system.js';

const READINGS_PER_LAP = 8;

interface ClockLog {
  first: PidClock;
  /** Every child that we had had by the first reading, if that could be told. */
  childrenAtFirst: readonly number[] | null;
  /** Oldest first, and none so old that it proves nothing. */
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

/** A ChildProcess does not say when it started, so only the first reading can be placed beside it. */
function firstIfEarlier({ first, childrenAtFirst }: ClockLog, pid: number): PidClock | undefined {
  if (!childrenAtFirst) return undefined;
  // A child that lived then held its number, which is a lap away if the clock has just passed it.
  const isJustBehind = pid <= first.lastPid && first.lastPid - pid < first.lap;
  return isJustBehind || !childrenAtFirst.includes(pid) ? first : undefined;
}

function clockAt(pid: number, earlier: PidClock | undefined): PidClock {
  return { forks: 0, lap: Number.POSITIVE_INFINITY, tick: 0, ...earlier, lastPid: pid };
}

/** At the birth of a process whose start is known, as in a token. */
export function clockAtStart(system: System, pid: number, start: bigint): PidClock {
  const earlier = logs.get(system)?.recent.findLast(({ tick }) => tick <= start);
  return clockAt(pid, earlier);
}

/** Undefined for a bare number, which may have been anyone's, and in an earlier boot. */
export function clockAtBirth(system: System, { pid, token, child }: Claim): PidClock | undefined {
  if (pid === undefined) return undefined;
  if (token !== undefined) return clockAtStart(system, pid, startOf(token));
  const log = logs.get(system);
  return child ? clockAt(pid, log && firstIfEarlier(log, pid)) : undefined;
}

/** Whether the PID clock proves that whoever has the target's number now is the target. */
export function hasKeptItsNumber(system: System, claim: Claim): boolean {
  const [birth, now] = [clockAtBirth(system, claim), system.pidClock()];
  return !!birth && !!now && now.forks - birth.forks < Math.min(birth.lap, now.lap);
}
