import {
  arrayOf,
  type Check,
  checkPid,
  checkString,
  isRecord,
  wrongType,
  wrongValue,
} from './checks.js';
import type { ProcessRef } from './rows.js';
import { parseToken } from './token.js';

/** A PID, a start token, a row or ref, or an object with a `pid`, such as a ChildProcess. */
export type Target = number | string | ProcessRef | { pid?: number | undefined };

/** What a target says about its process, before the system has been asked. */
export interface Claim {
  /** Undefined after a failed spawn, and for a token that cannot be read. */
  pid: number | undefined;
  token?: string;
  /** It is known to have exited, so whoever holds its PID is a stranger. */
  exited?: boolean;
  /** The group and session that a saved row was in. */
  carried?: number[];
}

const EXPECTED = 'a PID, a start token, or an object with a "pid"';

function claimToken(token: string, name: string): Claim {
  if (/^\s*[+-]?\d+\s*$/.test(token)) {
    throw wrongValue(name, 'a start token, not digits: pass a PID as a number', token);
  }
  return { pid: parseToken(token)?.pid, token };
}

function claimRef(ref: Record<string, unknown>, pid: number | undefined, name: string): Claim {
  const token = checkString(ref.startToken, `${name}.startToken`);
  const tokenPid = parseToken(token)?.pid;
  if (pid !== undefined && tokenPid !== undefined && pid !== tokenPid) {
    throw wrongValue(`${name}.startToken`, `a token of process ${pid}, as "pid" says`, token);
  }
  const carried = [ref.pgid, ref.sid].filter((id) => typeof id === 'number');
  return { pid: pid ?? tokenPid, token, carried };
}

export const checkTarget: Check<Claim> = (target, name) => {
  if (typeof target === 'number') return { pid: checkPid(target, name) };
  if (typeof target === 'string') return claimToken(target, name);
  if (!isRecord(target)) throw wrongType(name, EXPECTED, target);

  const pid = target.pid === undefined ? undefined : checkPid(target.pid, `${name}.pid`);
  if ('startToken' in target) return claimRef(target, pid, name);
  // A promise, a table or a misspelt key must not pass for a failed spawn, which counts as dead.
  const isEmpty = target.constructor?.name === 'Object' && Object.keys(target).length === 0;
  if (!('pid' in target || 'exitCode' in target || isEmpty))
    throw wrongType(name, EXPECTED, target);
  const hasEnded = (target.exitCode ?? target.signalCode ?? null) !== null;
  // A report's entry has no token if its process was never seen, and may be passed back in a retry.
  const wasAbsent = target.outcome === 'gone' || target.outcome === 'reused';
  return { pid, exited: hasEnded || wasAbsent };
};

export const checkTargets: Check<Claim[]> = (targets, name) =>
  Array.isArray(targets) ? arrayOf(checkTarget)(targets, name) : [checkTarget(targets, name)];
