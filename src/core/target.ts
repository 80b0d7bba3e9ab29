import {
  arrayOf,
  type Check,
  checkPid,
  checkString,
  isRecord,
  wrongType,
  wrongValue,
} from './checks.js';
import { asChild, type Child, hasEnded } from './child.js';
import { fieldOf, hasField } from './own.js';
import type { ProcessRef, ProcessRow } from './rows.js';
import { parseToken } from './token.js';

/**
 * A PID, a start token, a row or ref, or an object with a `pid`, such as a ChildProcess. A `pid` of
 * null or undefined stands for a process that is gone.
 */
export type Target = number | string | ProcessRef | { pid?: number | null | undefined };

/** What a call needs of a `ProcessTree`, which stands for all its members. */
export interface TreeTarget {
  readonly root: ProcessRow | null;
  members(): ProcessRow[];
  toJSON(): ProcessRow[];
}

/** What a call needs of a `ProcessTable`, which stands for its rows. */
export interface TableTarget {
  readonly rows: readonly ProcessRef[];
  readonly complete: boolean;
}

/** What a kill or a wait takes: one target, a tree, a table, or an array of any of these. */
export type Targets =
  Target | TreeTarget | TableTarget | readonly (Target | TreeTarget | TableTarget)[];

/** What a target says about its process, before the system has been asked. */
export interface Claim {
  /** Undefined after a failed spawn, and for a token that cannot be read. */
  pid: number | undefined;
  token: string | undefined;
  /** The process is known to have exited, so whoever holds its PID now is a stranger. */
  exited: boolean;
  /** Given if the target is the object that a spawn returned. */
  child: Child | undefined;
  /** The group and session that a saved row was in. */
  savedGroupIds: number[];
}

export function claimOf(pid: number | undefined, known?: Partial<Claim>): Claim {
  return { pid, token: undefined, exited: false, child: undefined, savedGroupIds: [], ...known };
}

const EXPECTED = 'a PID, a start token, or an object with a "pid"';

function claimToken(token: string, name: string): Claim {
  if (/^\s*[+-]?\d+\s*$/.test(token)) {
    throw wrongValue(name, 'a start token, not digits: pass a PID as a number', token);
  }
  return claimOf(parseToken(token)?.pid, { token });
}

function claimRef(ref: Record<string, unknown>, pid: number | undefined, name: string): Claim {
  const token = checkString(ref.startToken, `${name}.startToken`);
  const tokenPid = parseToken(token)?.pid;
  if (pid !== undefined && tokenPid !== undefined && pid !== tokenPid) {
    throw wrongValue(`${name}.startToken`, `a token of process ${pid}, as "pid" says`, token);
  }
  const savedGroupIds = [fieldOf(ref, 'pgid'), fieldOf(ref, 'sid')].filter(
    (id) => typeof id === 'number',
  );
  return claimOf(pid ?? tokenPid, { token, savedGroupIds });
}

export const checkTarget: Check<Claim> = (target, name) => {
  if (typeof target === 'number') return claimOf(checkPid(target, name));
  if (typeof target === 'string') return claimToken(target, name);
  if (!isRecord(target)) throw wrongType(name, EXPECTED, target);

  const given = fieldOf(target, 'pid') ?? undefined;
  const pid = given === undefined ? undefined : checkPid(given, `${name}.pid`);
  if (hasField(target, 'startToken')) return claimRef(target, pid, name);
  // A promise, a table or a misspelt key must not pass for a failed spawn, which counts as dead.
  const isEmpty = target.constructor?.name === 'Object' && Object.keys(target).length === 0;
  if (!(hasField(target, 'pid') || hasField(target, 'exitCode') || isEmpty)) {
    throw wrongType(name, EXPECTED, target);
  }
  const child = asChild(target);
  // A report's entry has no token if its process was never seen, and may be passed back in a retry.
  const outcome = fieldOf(target, 'outcome');
  const wasAbsent = outcome === 'gone' || outcome === 'reused';
  return claimOf(pid, { child, exited: hasEnded(target) || child?.isHungUp || wasAbsent });
};

// Trees and tables are known by their shapes, as one may come from another copy of the package.
export function isTree(value: unknown): value is TreeTarget {
  return (
    isRecord(value) && hasField(value, 'root') && typeof fieldOf(value, 'members') === 'function'
  );
}

export function isTable(value: unknown): value is TableTarget {
  return isRecord(value) && hasField(value, 'complete') && Array.isArray(fieldOf(value, 'rows'));
}

const checkOneOrMany: Check<Claim[]> = (target, name) => {
  // `toJSON`, unlike `members`, includes dead group leaders. Their groups lead to orphans born
  // later.
  if (isTree(target)) return arrayOf(checkTarget)(target.toJSON(), name);
  if (isTable(target)) return arrayOf(checkTarget)(target.rows, `${name}.rows`);
  return [checkTarget(target, name)];
};

export const checkTargets: Check<Claim[]> = (targets, name) =>
  Array.isArray(targets)
    ? arrayOf(checkOneOrMany)(targets, name).flat()
    : checkOneOrMany(targets, name);
