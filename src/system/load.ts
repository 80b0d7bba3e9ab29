import { join } from 'node:path';
import { messageOf, ProcessTableError } from '../core/errors.js';
import type { Addon } from './addon.js';

/** Loads the addon: a local build if there is one, else this platform's prebuild. */
export function loadAddon(): Addon {
  // The bundle is one folder below the package, and this file two.
  const root = join(__dirname, __filename.endsWith('.ts') ? '../..' : '..');
  try {
    return (require('node-gyp-build') as (root: string) => Addon)(root);
  } catch (cause) {
    const platform = `${process.platform}-${process.arch}`;
    throw new ProcessTableError(`Cannot load the addon for ${platform}: ${messageOf(cause)}`, {
      code: 'ERR_DLOPEN_FAILED',
      cause,
    });
  }
}
