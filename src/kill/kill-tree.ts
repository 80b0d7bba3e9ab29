import { checkOptions } from '../core/checks.js';
import type { KillReport } from '../core/report.js';
import {
  type Claim,
  checkTarget,
  checkTargets,
  isTree,
  type Target,
  type Targets,
} from '../core/target.js';
import { Membership } from '../members/membership.js';
import { groupReach, type Reach, treeReach } from '../members/reach.js';
import { currentSystem } from '../system/current.js';
import { Alarm, runAsync, runSync, type Steps } from '../system/steps.js';
import type { System } from '../system/system.js';
import { kill } from './kill.js';
import { type KillOptions, type KillPlan, killChecks, planKill, SYNC_DEFAULTS } from './options.js';

interface KillableTree {
  kill(options?: KillOptions): Promise<KillReport>;
  killSync(options?: KillOptions): KillReport;
}

/** A tree is best killed by its own methods, as it may have a keeper or a Job. */
function isKillable(target: Targets): target is Targets & KillableTree {
  return isTree(target);
}

function checkPlan(system: System, options: unknown, defaults: KillOptions = {}): KillPlan {
  return planKill(defaults, checkOptions(options, killChecks(system.platform)));
}

/** A kill whose members are pinned for this one kill. `onExit` hears of each one's exit. */
function* killOnce(
  system: System,
  claims: Claim[],
  { reach, plan, onExit }: { reach: Reach; plan: KillPlan; onExit(): void },
): Steps<KillReport> {
  let membership: Membership | undefined;
  const pinMembers = (): Membership => {
    const options = { ...plan, reach, purpose: 'kill', container: undefined } as const;
    membership = new Membership(system, claims, options);
    membership.onExit(onExit);
    return membership;
  };
  try {
    return yield* kill(system, pinMembers, plan);
  } finally {
    membership?.close();
  }
}

function killAsync(
  system: System,
  claims: Claim[],
  reach: Reach,
  plan: KillPlan,
): Promise<KillReport> {
  const alarm = new Alarm();
  const steps = killOnce(system, claims, { reach, plan, onExit: alarm.ring });
  return runAsync(system, steps, alarm, plan.force);
}

/**
 * Kills the targets, their descendants, and the groups and sessions that any of those leads or led.
 * Resolves once all are proven dead; otherwise rejects with a `ProcessTreeKillError`.
 */
export async function killTree(target: Targets, options?: KillOptions): Promise<KillReport> {
  if (isKillable(target)) return target.kill(options);
  const system = currentSystem();
  const claims = checkTargets(target, 'target');
  return killAsync(system, claims, treeReach(system), checkPlan(system, options));
}

/** `killTree` for `'exit'` handlers. It blocks, so `graceMs` is 500 and `confirmMs` 1000. */
export function killTreeSync(target: Targets, options?: KillOptions): KillReport {
  if (isKillable(target)) return target.killSync(options);
  const system = currentSystem();
  const claims = checkTargets(target, 'target');
  const plan = checkPlan(system, options, SYNC_DEFAULTS);
  return runSync(system, killOnce(system, claims, { reach: treeReach(system), plan, onExit() {} }));
}

/** Like `killTree`, for the members of the group that `leader` leads or led, and nobody else. */
export async function killGroup(leader: Target, options?: KillOptions): Promise<KillReport> {
  const system = currentSystem();
  const claim = checkTarget(leader, 'leader');
  const plan = checkPlan(system, options);
  return killAsync(system, [claim], groupReach(system), plan);
}
