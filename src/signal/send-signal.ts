import { checkSignal, type Signal } from '../core/signals.js';
import { checkTarget, type Target } from '../core/target.js';
import { lookUpOne } from '../identity/look-up.js';
import { Pin } from '../identity/pin.js';
import { judge, unverifiedTarget } from '../members/verdict.js';
import { currentSystem } from '../system/current.js';

/**
 * Signals exactly the process that `target` names, which may be the caller or an ancestor. A zombie
 * is `gone`. Throws a `ProcessTreeKillError` if that is denied or the target cannot be verified.
 */
export function sendSignal(target: Target, signal: Signal = 'SIGTERM'): 'sent' | 'gone' | 'reused' {
  const system = currentSystem();
  const claim = checkTarget(target, 'target');
  const checked = checkSignal(signal, 'signal', system.platform);
  const finding = lookUpOne(system, claim);
  if (finding.error) throw unverifiedTarget(finding);
  if (finding.status !== 'alive') return finding.status === 'reused' ? 'reused' : 'gone';

  const pin = new Pin(system, finding.row);
  const delivery = pin.signal(checked);
  pin.close();
  if (delivery === 'sent' || delivery === 'gone') return delivery;
  const members = [
    { ...pin.row, outcome: delivery === 'denied' ? delivery : 'unverified' } as const,
  ];
  throw judge({ findings: [], members, suspects: [], isProven: true, cause: pin.failure }).error;
}
