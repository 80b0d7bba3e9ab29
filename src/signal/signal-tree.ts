import type { ProcessRow } from '../core/rows.js';
import { checkSignal, type Signal } from '../core/signals.js';
import { checkTargets, type Targets } from '../core/target.js';
import { treeReach } from '../members/reach.js';
import { currentSystem } from '../system/current.js';
import { Broadcast, withMembers } from './broadcast.js';

/**
 * Signals each member of the trees once, parents first, and returns those that got it. It does not
 * wait. If a member was denied or unverifiable it throws, but only after trying everyone.
 */
export function signalTree(target: Targets, signal: Signal = 'SIGTERM'): ProcessRow[] {
  const system = currentSystem();
  const claims = checkTargets(target, 'target');
  const checked = checkSignal(signal, 'signal', system.platform);
  return withMembers(system, claims, { reach: treeReach(system), trustGroup: false }, (members) =>
    new Broadcast(members).sendToAll(checked, false),
  );
}
