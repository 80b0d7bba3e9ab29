// The course of a kill: pin, ask, wait, force, prove. docs/killing.md tells the same five steps.
import type { KillReport } from '../core/report.js';
import type { Steps } from '../system/steps.js';
import { Asked } from './asked.js';
import { Force } from './force.js';
import type { KillPlan } from './options.js';
import { PoliteRound } from './polite.js';
import { Requests } from './requests.js';
import type { Roster } from './roster.js';
import { waitForProof } from './wait.js';

/**
 * Returns the report once every member is proven dead, and throws it if one is not. `isAskOver`
 * cuts short the wait that follows the caller's own request.
 */
export function* kill(
  // 1. The members are pinned, so that no stranger can take the place of one, and have their roles.
  roster: Roster,
  asked = new Asked(),
  isAskOver = (): boolean => false,
): Steps<KillReport> {
  const { plan, membership } = roster;

  // 2. Ask them to end, and 3. wait: after the caller's own request, then after the polite signal.
  let isProven = yield* askByCallback(roster, asked, isAskOver);
  let mayForce = plan.escalate;
  if (!isProven && plan.killSignal !== 'SIGKILL') {
    if (membership.system.rules.hasPoliteSignal) isProven = yield* askBySignal(roster, plan, asked);
    // On Windows, a member that no request can reach can only be terminated, even without
    // `escalate`.
    else if (yield* askByRequest(roster, plan, asked)) mayForce = true;
  }

  // 4. Force those that are left.
  if (!isProven && mayForce) isProven = yield* force(roster, plan);

  // 5. Prove. A wait ends early only when a fresh look finds nobody. Without that, the kill fails.
  return roster.conclude(isProven);
}

function* askByCallback(roster: Roster, asked: Asked, isOver: () => boolean): Steps<boolean> {
  const { ask, askMs, force } = roster.plan;
  if (!ask) return false;
  if (!asked.callbacks.has(ask)) {
    // Recorded before the call, because `ask` may itself start a kill of this tree.
    asked.callbacks.add(ask);
    // Whether it throws, rejects or never settles, only the members' ends count.
    new Promise((resolve) => resolve(ask())).catch(() => {});
  }
  return yield* waitForProof(roster, {
    limitMs: askMs,
    isCutShort: () => force?.aborted === true || isOver(),
    awaits: () => true,
    act: () => Number.POSITIVE_INFINITY,
  });
}

function* askBySignal(roster: Roster, plan: KillPlan, asked: Asked): Steps<boolean> {
  const round = new PoliteRound(roster, plan, asked);
  round.advance(roster.membership.system.now());
  return yield* waitForProof(roster, {
    limitMs: plan.graceMs,
    isCutShort: () => plan.force?.aborted === true,
    awaits: () => true,
    // If `force` has cut the grace short and no SIGKILL is to follow, the members that are still
    // waiting for their turn get the polite signal now.
    act: (now) =>
      round.advance(plan.force?.aborted && !plan.escalate ? Number.POSITIVE_INFINITY : now),
  });
}

/**
 * The polite step on Windows. Returns whether all the members that a request reached have ended.
 */
function* askByRequest(roster: Roster, plan: KillPlan, asked: Asked): Steps<boolean> {
  const { system } = roster.membership;
  const [requests, startedAt] = [new Requests(roster, asked), system.now()];
  try {
    if (!requests.send()) return true;
    return yield* waitForProof(roster, {
      limitMs: plan.graceMs - (system.now() - startedAt),
      isCutShort: () => plan.force?.aborted === true,
      awaits: requests.awaits,
      act: (now) => requests.endPrompts(now),
    });
  } finally {
    requests.close();
  }
}

function* force(roster: Roster, plan: KillPlan): Steps<boolean> {
  const sigkill = new Force(roster);
  sigkill.begin();
  return yield* waitForProof(roster, {
    limitMs: plan.confirmMs,
    isCutShort: () => false,
    awaits: (member) => !roster.denied.has(member),
    act: () => sigkill.killNewcomers(),
  });
}
