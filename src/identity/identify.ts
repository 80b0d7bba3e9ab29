import type { ProcessRow } from '../core/rows.js';
import { type Claim, checkTarget, type Target } from '../core/target.js';
import { isCollected } from '../system/collected.js';
import { currentSystem } from '../system/current.js';
import { absent, type Finding, lookUpOne } from './look-up.js';
import { orUnknown } from './or-unknown.js';

/**
 * `reused`: it is gone and another process has its PID. `foreign`: its token is from another
 * namespace. `unknown`: the token or the process could not be read.
 */
export type ProcessStatus = 'alive' | 'zombie' | 'gone' | 'reused' | 'foreign' | 'unknown';

function findingOf(claim: Claim): Finding {
  const system = currentSystem();
  const finding = lookUpOne(system, claim);
  return finding.row && isCollected(system, finding.row) ? absent(claim, 'gone') : finding;
}

/** The target's row; null if it is proven gone or its PID reused. Throws when it cannot tell. */
export function identify(target: Target): ProcessRow | null {
  const finding = findingOf(checkTarget(target, 'target'));
  if (finding.error) throw finding.error;
  return finding.row ?? null;
}

/** What has become of the target. Throws only on a bad argument, or where no call can work. */
export function status(target: Target): ProcessStatus {
  const claim = checkTarget(target, 'target');
  return orUnknown(() => findingOf(claim).status);
}
