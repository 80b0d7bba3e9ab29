import { ProcessTableError } from '../core/errors.js';

// With these no call can work, so "unknown" would only hide the reason.
const UNUSABLE = new Set(['ERR_DLOPEN_FAILED', 'EXDEV', 'ENOENT']);

/** For calls that answer with a status: a read that fails makes it `unknown`. */
export function orUnknown<T>(ask: () => T): T | 'unknown' {
  try {
    return ask();
  } catch (error) {
    if (error instanceof ProcessTableError && !UNUSABLE.has(error.code)) return 'unknown';
    throw error;
  }
}
