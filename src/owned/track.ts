import { checkAbortSignal, checkBoolean, checkInterval, checkOptions } from '../core/checks.js';
import { checkTarget, type Target } from '../core/target.js';
import { Membership } from '../kill/membership.js';
import { killChecks, planKill } from '../kill/options.js';
import { unverifiedTarget } from '../kill/verdict.js';
import { currentSystem } from '../system/current.js';
import { DEFAULT_POLL_MS } from './follower.js';
import { onProcessExit } from './on-exit.js';
import type { OwnOptions, ProcessTree } from './process-tree.js';
import { TrackedTree } from './tracked-tree.js';

/** Options of `track`. */
export interface TrackOptions extends OwnOptions {
  /** Kill the tree on the `'exit'` event, which a fatal signal does not emit. Default: false. */
  killOnExit?: boolean | undefined;
  /** The longest pause between looks for new members. Default: 250. */
  pollMs?: number | undefined;
}

class PinnedTree extends TrackedTree {
  constructor(membership: Membership, options: TrackOptions) {
    const { signal, killOnExit, pollMs = DEFAULT_POLL_MS, ...defaults } = options;
    const { system, root } = membership;
    super({
      system,
      root: root ? { ...root.row } : null,
      collect: () => membership,
      defaults,
      pollMs,
    });
    this.follow();
    if (killOnExit) this.atEnd(onProcessExit(() => this.killSync()));
    if (signal) this.whenAborted(signal, () => this.killUnasked());
  }
}

/**
 * Pins a process now and remembers every member of its tree that it sees, so that the tree can be
 * killed after its root has exited. It does not keep the event loop alive.
 */
export function track(target: Target, options?: TrackOptions): ProcessTree {
  const system = currentSystem();
  const claim = checkTarget(target, 'target');
  const checked = checkOptions<TrackOptions>(options, {
    ...killChecks(system.platform),
    signal: checkAbortSignal,
    killOnExit: checkBoolean,
    pollMs: checkInterval,
  });
  const membership = new Membership(system, [claim], {
    ...planKill(checked),
    reach: 'tree',
    watch: true,
  });
  const [finding] = membership.findings;
  if (finding && 'error' in finding) throw unverifiedTarget(finding);
  return new PinnedTree(membership, checked);
}
