import { type Checks, checkAbortSignal, checkBoolean, checkInterval } from '../core/checks.js';
import type { Platform } from '../core/signals.js';
import { type KillOptions, killChecks } from '../kill/options.js';
import { checkLimits } from './limits.js';
import type { OwnOptions } from './process-tree.js';

export function ownChecks(platform: Platform): Checks<OwnOptions> {
  return {
    ...killChecks(platform),
    signal: checkAbortSignal,
    killOnSignal: checkBoolean,
    limits: checkLimits,
    pollMs: checkInterval,
  };
}

/** Those of the checked options that are defaults for every kill. */
export function killOptionsIn(options: OwnOptions, platform: Platform): KillOptions {
  const checks = killChecks(platform);
  return Object.fromEntries(Object.entries(options).filter(([key]) => Object.hasOwn(checks, key)));
}
