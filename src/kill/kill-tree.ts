import { checkOptions } from '../core/checks.js';
import type { KillReport } from '../core/report.js';
import { type Claim, checkTarget, checkTargets, type Target } from '../core/target.js';
import { currentSystem } from '../system/current.js';
import type { System } from '../system/system.js';
import { collectGroup } from './groups.js';
import { kill } from './kill.js';
import { Membership } from './membership.js';
import { type KillOptions, type KillPlan, killChecks, planKill, SYNC_DEFAULTS } from './options.js';
import { Roster } from './roster.js';
import { Alarm, runAsync, runSync, type Steps } from './steps.js';

function checkPlan(system: System, options: unknown, defaults: KillOptions = {}): KillPlan {
  return planKill(defaults, checkOptions(options, killChecks(system.platform)));
}

function collectTree(system: System, claims: Claim[], plan: KillPlan): Membership {
  return new Membership(system, claims, { ...plan, reach: 'tree', watch: true });
}

function* collectAndKill(
  system: System,
  collect: () => Membership,
  plan: KillPlan,
  alarm?: Alarm,
): Steps<KillReport> {
  const startedAt = system.now();
  const membership = collect();
  try {
    if (alarm) membership.exitListeners.add(alarm.ring);
    return yield* kill(new Roster(membership, plan, startedAt), plan);
  } finally {
    membership.close();
  }
}

function killAsync(system: System, collect: () => Membership, plan: KillPlan): Promise<KillReport> {
  const alarm = new Alarm();
  return runAsync(system, collectAndKill(system, collect, plan, alarm), alarm, plan.force);
}

/**
 * Kills the targets, their descendants, and the groups and sessions that any of those leads or led.
 * Resolves once all are proven dead; otherwise rejects with a `ProcessTreeKillError`.
 */
export async function killTree(
  target: Target | readonly Target[],
  options?: KillOptions,
): Promise<KillReport> {
  const system = currentSystem();
  const claims = checkTargets(target, 'target');
  const plan = checkPlan(system, options);
  return killAsync(system, () => collectTree(system, claims, plan), plan);
}

/** `killTree` for `'exit'` handlers. It blocks, so `graceMs` is 500 and `confirmMs` 1000. */
export function killTreeSync(
  target: Target | readonly Target[],
  options?: KillOptions,
): KillReport {
  const system = currentSystem();
  const claims = checkTargets(target, 'target');
  const plan = checkPlan(system, options, SYNC_DEFAULTS);
  const collect = (): Membership => collectTree(system, claims, plan);
  return runSync(system, collectAndKill(system, collect, plan));
}

/** Like `killTree`, for the members of the group that `leader` leads or led, and nobody else. */
export async function killGroup(leader: Target, options?: KillOptions): Promise<KillReport> {
  const system = currentSystem();
  const claim = checkTarget(leader, 'leader');
  const plan = checkPlan(system, options);
  return killAsync(system, () => collectGroup(system, claim, { ...plan, watch: true }), plan);
}
