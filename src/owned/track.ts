import { checkBoolean, checkOptions } from '../core/checks.js';
import { checkTarget, type Target } from '../core/target.js';
import { planKill } from '../kill/options.js';
import { DEFAULT_POLL_MS } from '../members/follower.js';
import { Membership } from '../members/membership.js';
import { treeReach } from '../members/reach.js';
import { unverifiedTarget } from '../members/verdict.js';
import { currentSystem } from '../system/current.js';
import { Life } from './life.js';
import { killOptionsIn, ownChecks } from './own-options.js';
import type { OwnOptions, ProcessTree } from './process-tree.js';
import { OwnedTree } from './tree.js';
import { arm } from './triggers.js';

/** Options of `track`. */
export interface TrackOptions extends OwnOptions {
  /** Kill the tree on the `'exit'` event. It implies `killOnSignal`. Default: false. */
  killOnExit?: boolean | undefined;
}

/**
 * Pins a process now and remembers every member of its tree that it sees, so that the tree can be
 * killed after its root has exited. It does not keep the event loop alive.
 */
export function track(target: Target, options?: TrackOptions): ProcessTree {
  const system = currentSystem();
  const claim = checkTarget(target, 'target');
  const checked = checkOptions<TrackOptions>(options, {
    ...ownChecks(system.platform),
    killOnExit: checkBoolean,
  });
  const { pollMs = DEFAULT_POLL_MS } = checked;
  const defaults = killOptionsIn(checked, system.platform);
  const membership = new Membership(system, [claim], {
    ...planKill(defaults),
    reach: treeReach(system),
    purpose: 'kill',
    container: undefined,
  });
  const [finding] = membership.findings;
  if (finding?.error) {
    membership.close();
    throw unverifiedTarget(finding);
  }

  const root = membership.root ? { ...membership.root.row } : null;
  const life = new Life({
    system,
    defaults,
    container: undefined,
    root: () => root,
    collect: () => membership,
    pollMs: () => pollMs,
    causeInContainer: () => undefined,
  });
  life.follow();
  arm(life, checked);
  return new OwnedTree(life);
}
