import { messageOf, ProcessTableError } from '../core/errors.js';
import type * as Api from '../index.js';
import { throwIfShortage } from '../system/shortage.js';
import * as eager from './eager.js';

export type Calls = typeof Api;

// What the rest requires. By the first call a test runner may have put mocks in their place.
const BUILTINS: Record<string, unknown> = {
  'node:events': require('node:events'),
  'node:fs': require('node:fs'),
  'node:module': require('node:module'),
  'node:os': require('node:os'),
  'node:path': require('node:path'),
  'node:url': require('node:url'),
};

/** What scripts/build-js.mjs makes of src/index.ts. */
type Bundle = (shared: typeof eager, builtin: (name: string) => unknown) => Calls;

let loaded: Calls | undefined;

/** Loads the code behind the public functions, and fails as loading the addon does. */
export function calls(): Calls {
  try {
    loaded ??= (require('./calls.js') as Bundle)(eager, (name) => BUILTINS[name]);
    return loaded;
  } catch (cause) {
    throwIfShortage(cause);
    const message = `proctable cannot load its own files. Reinstall it. ${messageOf(cause)}`;
    throw new ProcessTableError(message, { code: 'ERR_DLOPEN_FAILED', cause });
  }
}
