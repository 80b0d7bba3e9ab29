import { ProcessTableError } from '../core/errors.js';
import type { ProcessRow } from '../core/rows.js';
import type { Claim } from '../core/target.js';
import { placeToken, uncheckableToken } from '../core/token.js';
import { isAlive, type System } from '../system/system.js';
import { hasKeptItsPid } from './birth-clock.js';

/** What the system says of a claim. */
export type Finding = {
  claim: Claim;
  /** The process never ran in this boot, so its PID and its group's id mean nothing here. */
  elsewhere: boolean;
  /**
   * The token is unreadable or foreign. The fault is in the target, so another read would not help.
   */
  badToken: boolean;
} & (
  | { status: 'alive' | 'zombie'; row: ProcessRow; error: undefined }
  | { status: 'gone' | 'reused'; row: undefined; error: undefined }
  | { status: 'foreign' | 'unknown'; row: undefined; error: ProcessTableError }
);

const BLANK = { elsewhere: false, badToken: false, row: undefined, error: undefined };

export function absent(claim: Claim, status: 'gone' | 'reused'): Finding {
  return { ...BLANK, claim, status };
}

/** The finding, if the claim alone settles it. */
function judgeClaim(system: System, claim: Claim): Finding | undefined {
  const host = system.host();
  const neverHere = (): Finding => ({ ...absent(claim, 'gone'), elsewhere: true });
  if (claim.token === undefined) return claim.pid === undefined ? neverHere() : undefined;
  const status = placeToken(claim.token, host);
  if (status === 'here') return undefined;
  if (status === 'gone') return neverHere();
  return { ...BLANK, claim, status, error: uncheckableToken(claim.token, status), badToken: true };
}

function cannotTell(claim: Claim, why: string, code: string): Finding {
  const error = new ProcessTableError(`Cannot identify process ${claim.pid}: ${why}`, { code });
  return { ...BLANK, claim, status: 'unknown', error };
}

/**
 * Whether the row can still be the process of a node-pty terminal that has closed: it is our child,
 * leads its group, and has either died of the SIGHUP or ignores it.
 */
function mayBeHungUp(system: System, { pid, ppid, pgid, zombie }: ProcessRow): boolean {
  if (ppid !== system.pid || pgid !== pid) return false;
  return zombie || system.ignoresSignal(pid, 'SIGHUP');
}

/** Judges all the claims by one read. Throws if that read fails. */
export function lookUp(system: System, claims: readonly Claim[]): Finding[] {
  const settled = claims.map((claim) => judgeClaim(system, claim));
  const pids = claims.flatMap(({ pid }, index) => (settled[index] || !pid ? [] : [pid]));
  const reading = system.read({ scope: 'pids', pids });
  const rows = new Map<unknown, ProcessRow>(reading.rows.map((row) => [row.pid, row]));
  const withheld = new Set<unknown>(
    reading.unreadable.filter((it) => !it.exited).map((it) => it.pid),
  );

  const judgeHolder = (claim: Claim): Finding => {
    const row = rows.get(claim.pid);
    if (!row && !withheld.has(claim.pid)) {
      if (reading.settled) return absent(claim, 'gone');
      return cannotTell(claim, 'the process table kept changing', 'EAGAIN');
    }
    // On Windows an exited child lingers under its own PID while anyone holds a handle to it.
    const lingers = row?.zombie && system.rules.handleReservesPid;
    const mayLiveOn = row && claim.child?.isHungUp && mayBeHungUp(system, row);
    if (claim.exited && !mayLiveOn) return absent(claim, lingers ? 'gone' : 'reused');
    if (mayLiveOn && !hasKeptItsPid(system, claim)) {
      return cannotTell(claim, 'its terminal has closed, and its PID may be reused', 'EUNVERIFIED');
    }
    if (!row) return cannotTell(claim, 'the system will not show it to this user', 'EACCES');
    if (!system.host().hasStartTimes) {
      return cannotTell(claim, 'this system reports no start times', 'EUNVERIFIED');
    }
    if (claim.token !== undefined && claim.token !== row.startToken) {
      return absent(claim, 'reused');
    }
    return { ...BLANK, claim, status: isAlive(row, reading) ? 'alive' : 'zombie', row };
  };
  return claims.map((claim, index) => settled[index] ?? judgeHolder(claim));
}

export function lookUpOne(system: System, claim: Claim): Finding {
  return lookUp(system, [claim])[0] as Finding;
}
