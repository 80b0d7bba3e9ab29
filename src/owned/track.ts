import { checkBoolean, checkOptions } from '../core/checks.js';
import { checkTarget, type Target } from '../core/target.js';
import { planKill } from '../kill/options.js';
import { DEFAULT_POLL_MS } from '../members/follower.js';
import { Membership } from '../members/membership.js';
import { treeReach } from '../members/reach.js';
import { unverifiedTarget } from '../members/verdict.js';
import { currentSystem } from '../system/current.js';
import { hasLimits, limitError, watchLimits } from './limits.js';
import { killOnProcessExit } from './on-exit.js';
import { killOnSignal } from './on-signal.js';
import { killOptionsIn, ownChecks } from './own-options.js';
import type { OwnOptions, ProcessTree } from './process-tree.js';
import { OwnedTree } from './tree.js';

/** Options of `track`. */
export interface TrackOptions extends OwnOptions {
  /** Kill the tree on the `'exit'` event, which a fatal signal does not emit. Default: false. */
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
  const { signal, limits, pollMs = DEFAULT_POLL_MS } = checked;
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
  const tree = new OwnedTree({
    system,
    defaults,
    offer: undefined,
    root: () => root,
    collect: () => membership,
    pollMs: () => pollMs,
  });
  tree.follow();
  if (checked.killOnExit) tree.atEnd(killOnProcessExit(tree));
  if (checked.killOnSignal) killOnSignal(tree);
  if (signal) tree.whenAborted(signal, () => tree.killInBackground({ reason: 'abort' }));
  if (hasLimits(limits)) {
    watchLimits(tree, limits, pollMs, (limit, used) =>
      tree.inBackground(async () => {
        await tree.killFor({ cause: { reason: 'limit', limit } });
        // A tracked tree has no result, so its `wait` has to tell.
        throw limitError(limit, used, limits[limit]);
      }),
    );
  }
  return tree;
}
