import type { ProcessRow } from '../core/rows.js';
import { checkSignal, type Signal } from '../core/signals.js';
import { checkTarget, checkTargets, type Target } from '../core/target.js';
import { lookUpOne } from '../identity/look-up.js';
import { Pin } from '../identity/pin.js';
import { currentSystem } from '../system/current.js';
import { isComplete } from '../system/system.js';
import { Broadcast } from './broadcast.js';
import { parentsFirst } from './member.js';
import { Membership } from './membership.js';
import { judge, signalReport, unverifiedTarget } from './verdict.js';

const MOST_PASSES = 8;

/**
 * Signals exactly the process that `target` names, which may be the caller or an ancestor. A zombie
 * is `gone`. Throws a `ProcessTreeKillError` if that is denied or the target cannot be verified.
 */
export function sendSignal(target: Target, signal: Signal = 'SIGTERM'): 'sent' | 'gone' | 'reused' {
  const system = currentSystem();
  const claim = checkTarget(target, 'target');
  const checked = checkSignal(signal, 'signal', system.platform);
  const finding = lookUpOne(system, claim);
  if ('error' in finding) throw unverifiedTarget(finding);
  if (finding.status !== 'alive') return finding.status === 'reused' ? 'reused' : 'gone';

  const pin = new Pin(system, finding.row);
  const delivery = pin.signal(checked);
  pin.close();
  if (delivery === 'denied' || delivery === 'failed') {
    const outcome = delivery === 'denied' ? delivery : 'unverified';
    judge(signalReport([{ ...pin.row, outcome }]), { cause: pin.failure });
  }
  return delivery === 'sent' ? 'sent' : 'gone';
}

/** Looks again while it reaches nobody: those that died before their signal may have forked first. */
function broadcastToTree(membership: Membership, signal: Signal): ProcessRow[] {
  const broadcast = new Broadcast(membership);
  for (let passes = 1; ; passes++) {
    // This also finds the hidden members of our groups, so that the error can name them.
    const isConclusive = isComplete(membership.pass.reading) || membership.isConclusive();
    const live = membership.live();
    broadcast.send(parentsFirst(live), signal);
    const isEmpty = isConclusive && live.length === 0;
    if (isEmpty || broadcast.hasMetAnyone || passes === MOST_PASSES)
      return broadcast.conclude(isEmpty);
    membership.refresh(false);
  }
}

/**
 * Signals each member of the trees once, parents first, and returns those that got it. It does not
 * wait. If a member was denied or unverifiable it throws, but only after trying everyone.
 */
export function signalTree(
  target: Target | readonly Target[],
  signal: Signal = 'SIGTERM',
): ProcessRow[] {
  const system = currentSystem();
  const claims = checkTargets(target, 'target');
  const checked = checkSignal(signal, 'signal', system.platform);
  const options = { reach: 'tree', includeRoot: true, trustGroup: false, watch: false } as const;
  const membership = new Membership(system, claims, options);
  try {
    return broadcastToTree(membership, checked);
  } finally {
    membership.close();
  }
}
