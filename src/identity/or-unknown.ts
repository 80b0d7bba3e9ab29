import { attempt } from '../core/attempt.js';

// These mean that the addon or /proc is unusable. No call can work, and "unknown" would hide the
// reason.
const UNUSABLE = new Set(['ERR_DLOPEN_FAILED', 'EXDEV', 'ENOENT']);

/** For calls that answer with a status: a read that fails makes it `unknown`. */
export function orUnknown<T>(ask: () => T): T | 'unknown' {
  const { value, failure } = attempt(ask);
  if (failure && UNUSABLE.has(failure.code)) throw failure;
  return failure ? 'unknown' : value;
}
