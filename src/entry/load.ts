import { messageOf, ProcessTableError } from '../core/errors.js';
import type * as Api from '../index.js';
import { isShortage, shortageError } from '../system/shortage.js';
import * as eager from './eager.js';

export type Calls = typeof Api;

let loaded: Calls | undefined;

/** Loads the code behind the public functions, and fails as loading the addon does. */
export function calls(): Calls {
  try {
    // scripts/build-js.mjs makes this file from src/index.ts.
    loaded ??= (require('./calls.js') as (shared: typeof eager) => Calls)(eager);
    return loaded;
  } catch (cause) {
    if (isShortage(cause)) throw shortageError(cause);
    const message = `proctable cannot load its own files. Reinstall it. ${messageOf(cause)}`;
    throw new ProcessTableError(message, { code: 'ERR_DLOPEN_FAILED', cause });
  }
}
