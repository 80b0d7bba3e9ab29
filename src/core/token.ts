// A start token is `pt1:<pid>:<raw start time>:<boot>:<namespace>`. Users store tokens and compare
// them with ===, so this form must never change.
import { describe, MAX_PID } from './checks.js';
import { ProcessTableError } from './errors.js';

/** Where a PID and a start time mean something. Either part is empty where the system has none. */
export interface TokenScope {
  boot: string;
  namespace: string;
}

export interface Token extends TokenScope {
  pid: number;
  /** As the kernel keeps it, which may be too large for a number. */
  start: bigint;
}

const FORM = /^pt1:([1-9]\d{0,9}):(0|[1-9]\d{0,18}):([0-9a-f]{32}|):(\d{1,20}-\d{1,20}|)$/;

/** Returns a function that makes the tokens of one scope, which all share their tail in memory. */
export function tokenWriter(scope: TokenScope): (pid: number, start: number | string) => string {
  const tail = `:${scope.boot}:${scope.namespace}`;
  return (pid, start) => `pt1:${pid}:${start}${tail}`;
}

export function parseToken(text: string): Token | undefined {
  const [, pid, start, boot = '', namespace = ''] = FORM.exec(text) ?? [];
  if (start === undefined || Number(pid) > MAX_PID) return undefined;
  return { pid: Number(pid), start: BigInt(start), boot, namespace };
}

/** The raw start time in a token that the system itself made. */
export function startOf(text: string): bigint {
  const token = parseToken(text);
  if (!token) throw uncheckableToken(text, 'unknown');
  return token.start;
}

/**
 * `here` if the token's PID and start time are valid in the scope `here`. Otherwise the status of
 * its process, which needs no read.
 */
export function placeToken(
  text: string,
  here: TokenScope,
): 'here' | 'gone' | 'foreign' | 'unknown' {
  const token = parseToken(text);
  if (!token) return 'unknown';
  if (token.boot === here.boot && token.namespace === here.namespace) return 'here';
  // Our boot but no namespace: this is a Linux token that has been cut short, not one from macOS.
  if (token.boot === here.boot && token.namespace === '') return 'unknown';
  // Only Linux has namespaces, so the token is of another system.
  if ((token.namespace === '') !== (here.namespace === '')) return 'gone';
  // A sandbox on Linux or macOS may withhold the boot, and then another boot cannot be proved.
  const otherBoot = token.boot !== here.boot && token.boot !== '' && here.boot !== '';
  return otherBoot ? 'gone' : 'foreign';
}

export function uncheckableToken(text: string, why: 'foreign' | 'unknown'): ProcessTableError {
  const reason =
    why === 'foreign'
      ? 'comes from another PID or time namespace, or from across a sandbox that hides the boot, ' +
        'so its numbers may mean another process'
      : 'is not a start token that this version can read';
  const hint =
    parseToken(text.trim()) && why === 'unknown' ? '. Trim the white space around it' : '';
  return new ProcessTableError(`${describe(text)} ${reason}${hint}`, { code: 'EUNVERIFIED' });
}
