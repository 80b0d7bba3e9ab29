import { checkOptions } from '../core/checks.js';
import type { KillReport } from '../core/report.js';
import {
  type Claim,
  checkTarget,
  checkTargets,
  isTree,
  type Target,
  type Targets,
  type TreeTarget,
} from '../core/target.js';
import { Membership } from '../members/membership.js';
import { groupReach, type Reach, treeReach } from '../members/reach.js';
import { currentSystem } from '../system/current.js';
import { Alarm, runAsync, runSync, type Steps, together } from '../system/steps.js';
import type { System } from '../system/system.js';
import { kill } from './kill.js';
import { merge } from './merge.js';
import { type KillOptions, type KillPlan, killChecks, planKill, SYNC_DEFAULTS } from './options.js';
import { Roster } from './roster.js';

/** A tree's method that checks a blocking kill, and returns its steps without taking any. */
export const KILL_STEPS = Symbol.for('proctable.killSteps');

/** A tree is killed by its own methods: it has its own defaults, and may have a keeper or a Job. */
interface KillableTree extends TreeTarget {
  kill(options?: KillOptions): Promise<KillReport>;
  killSync(options?: KillOptions): KillReport;
  [KILL_STEPS](options?: KillOptions): Steps<KillReport>;
}

function isKillable(target: unknown): target is KillableTree {
  return isTree(target);
}

/** Pins the members for this one kill, or throws before it returns the steps. */
function killOnce(
  system: System,
  claims: Claim[],
  { reach, plan, onExit }: { reach: Reach; plan: KillPlan; onExit(): void },
): Steps<KillReport> {
  const startedAt = system.now();
  const options = { ...plan, reach, purpose: 'kill', container: undefined } as const;
  const membership = new Membership(system, claims, options);
  membership.onExit(onExit);
  return (function* () {
    try {
      return yield* kill(new Roster(membership, plan, startedAt));
    } finally {
      membership.close();
    }
  })();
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

interface Parts {
  trees: KillableTree[];
  /** The steps of each tree's blocking kill. Making them checks the options against that tree. */
  steps: Steps<KillReport>[];
  /** The targets that are not trees. */
  claims: Claim[];
  /** The plan for `claims`. Undefined if there are only trees. */
  plan: KillPlan | undefined;
  checked: KillOptions;
}

/**
 * Takes the trees out of an array of targets, and checks all that can refuse the call before any
 * part is signalled. A target that is also in one of the trees is left to that tree.
 */
function divide(system: System, target: Targets, given: unknown, defaults: KillOptions): Parts {
  const isOwned = (it: unknown): it is KillableTree => isKillable(it) && KILL_STEPS in it;
  const list: readonly unknown[] = Array.isArray(target) ? target : [];
  const trees = [...new Set(list.filter(isOwned))];
  // Each tree is replaced by `{}`, which names no process, so that an error gives the right index.
  const others = trees.length > 0 ? list.map((it) => (isOwned(it) ? {} : it)) : target;
  let claims = checkTargets(others, 'target');
  const options = checkOptions(given, killChecks(system.platform));
  if (trees.length > 0) {
    claims = claims.filter(({ pid, token }) => (pid ?? token) !== undefined);
    const held = claims.length > 0 ? trees.flatMap((tree) => tree.members()) : [];
    claims = claims.filter(({ pid, token }) =>
      held.every((row) => row.pid !== pid || row.startToken !== (token ?? row.startToken)),
    );
    let { ask } = options;
    const askOnce = (): unknown => {
      const call = ask;
      ask = undefined;
      return call?.();
    };
    if (ask) options.ask = askOnce;
  }
  const hasOthers = trees.length === 0 || claims.length > 0;
  const plan = hasOthers ? planKill(defaults, options) : undefined;
  return {
    trees,
    steps: trees.map((tree) => tree[KILL_STEPS](options)),
    claims,
    plan,
    checked: options,
  };
}

/**
 * Kills the targets, their descendants, and the groups and sessions that any of those leads or led.
 * Resolves once all are proven dead; otherwise rejects with a `ProcessTreeKillError`.
 */
export async function killTree(target: Targets, options?: KillOptions): Promise<KillReport> {
  if (isKillable(target)) return target.kill(options);
  const system = currentSystem();
  const { trees, claims, plan, checked } = divide(system, target, options, {});
  const first = plan && killAsync(system, claims, treeReach(system), plan);
  if (first && trees.length === 0) return first;
  const kills = [...(first ? [first] : []), ...trees.map((tree) => tree.kill(checked))];
  return merge(await Promise.allSettled(kills));
}

/** `killTree` for `'exit'` handlers. It blocks, so `graceMs` is 500 and `confirmMs` 1000. */
export function killTreeSync(target: Targets, options?: KillOptions): KillReport {
  if (isKillable(target)) return target.killSync(options);
  const system = currentSystem();
  const { steps, claims, plan } = divide(system, target, options, SYNC_DEFAULTS);
  const first = plan && killOnce(system, claims, { reach: treeReach(system), plan, onExit() {} });
  if (first && steps.length === 0) return runSync(system, first);
  return merge(runSync(system, together(first ? [first, ...steps] : steps)));
}

/** Like `killTree`, for the members of the group that `leader` leads or led, and nobody else. */
export async function killGroup(leader: Target, options?: KillOptions): Promise<KillReport> {
  const system = currentSystem();
  const claim = checkTarget(leader, 'leader');
  const plan = planKill(checkOptions(options, killChecks(system.platform)));
  return killAsync(system, [claim], groupReach(system), plan);
}
