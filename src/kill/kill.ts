import type { KillReport } from '../core/report.js';
import { pollUntilOneLives } from '../identity/pin.js';
import { Freeze } from './freeze.js';
import type { Member } from './member.js';
import type { KillPlan } from './options.js';
import { PoliteRound } from './polite.js';
import type { Roster } from './roster.js';
import { pollDelay, type Steps } from './steps.js';

// A pass that finds the last members dead is followed at once by the one that proves it.
const PASSES_IN_A_ROW = 4;
// Rescans catch what is born while we wait. They take at most this share of the time.
const RESCAN_DUTY = 0.1;
// How long an endless wait may go on with nobody left to wait for, and still no proof.
const MOST_UNPROVEN_MS = 5000;

interface Phase {
  deadline: number;
  /** Whether the phase waits for this live member. */
  awaits(member: Member): boolean;
  /** Sends what is due, and returns the time at which it next has something to send. */
  act(now: number): number;
  isCutShort(): boolean;
}

/** Waits until a fresh pass proves that nobody is left to wait for (true), or time is up. */
function* waitOut(roster: Roster, phase: Phase): Steps<boolean> {
  const { system } = roster.membership;
  const awaited = (): Member[] => roster.live().filter(phase.awaits);
  const startedAt = system.now();
  let nextScanAt = startedAt + 4 * pollDelay(0);
  let busyAt = startedAt;

  for (;;) {
    const needsPolling = pollUntilOneLives(awaited()) !== undefined;
    let now = system.now();
    const isOver = now >= phase.deadline || phase.isCutShort();
    if (isOver || now >= nextScanAt || awaited().length === 0) {
      if (prove(roster, awaited)) return true;
      const cost = system.now() - now;
      now += cost;
      nextScanAt = now + Math.max(2 * pollDelay(now - startedAt), cost / RESCAN_DUTY);
    }
    const nextActAt = phase.act(now);

    const isIdle = awaited().length === 0;
    if (!isIdle || roster.unseen().length > 0) busyAt = now;
    if (isOver || now - busyAt > MOST_UNPROVEN_MS) return false;
    const nextPollAt = needsPolling || isIdle ? now + pollDelay(now - startedAt) : nextScanAt;
    yield Math.max(Math.min(phase.deadline, nextActAt, nextScanAt, nextPollAt) - system.now(), 0);
  }
}

/** Rescans. Proof is a conclusive pass that began with nobody to wait for, and changed nothing. */
function prove(roster: Roster, awaited: () => Member[]): boolean {
  for (let passes = 0; passes < PASSES_IN_A_ROW; passes++) {
    // One that we gave up on counts too: if it dies, it may have forked first.
    const living = roster.live().length;
    const result = roster.rescan();
    if (awaited().length > 0) return false;
    const isSame = result === 'quiet' && roster.live().length === living;
    if (isSame && roster.isConclusive()) return roster.unseen().length === 0;
  }
  return false;
}

function* askPolitely(roster: Roster, plan: KillPlan, asked: Set<Member>): Steps<boolean> {
  const { membership } = roster;
  const { system } = membership;
  const begin = (): PoliteRound => {
    const round = new PoliteRound(roster, plan, asked);
    round.advance(system.now());
    return round;
  };
  // A parent that the signal kills outright orphans whatever it forked since the last pass. So look
  // again, and hold still a tree that is forking this very moment.
  const isForking =
    roster.live().length > 0 &&
    !roster.attempt(() => membership.seesNoNewborn()) &&
    roster.rescan() === 'news';
  const round = isForking ? Freeze.during(roster, begin) : begin();

  const isCutShort = (): boolean => plan.force?.aborted === true;
  return yield* waitOut(roster, {
    deadline: system.now() + plan.graceMs,
    awaits: () => true,
    // With no SIGKILL to follow, whoever is still waiting for a turn must get it now.
    act: (now) => round.advance(isCutShort() && !plan.escalate ? Number.POSITIVE_INFINITY : now),
    isCutShort,
  });
}

function* force(roster: Roster, plan: KillPlan): Steps<boolean> {
  const { system } = roster.membership;
  const { killed, denied } = roster;
  const triedUnseen = new Set<number>();
  const killNewcomers = (): void => {
    const unseen = roster.unseen().filter((pid) => !triedUnseen.has(pid));
    const live = roster.live();
    const isDue = live.some((member) => !killed.has(member) && !denied.has(member));
    // With no live member in sight and no proof either, one is forking faster than we can read.
    if (!isDue && unseen.length === 0 && (live.length > 0 || roster.unseen().length > 0)) return;
    if (system.platform === 'win32') {
      // Nothing can be stopped, so parents go first, before they start more.
      for (const member of live) if (!killed.has(member)) roster.signal(member, 'SIGKILL');
    } else {
      Freeze.during(roster, (freeze) => freeze.killAll());
    }
    if (roster.sparesNobody()) roster.attempt(() => roster.membership.container?.killAll());
    for (const pid of unseen) triedUnseen.add(pid);
  };

  denied.clear(); // its user may have changed since the polite signal
  if (roster.live().length > 0 || roster.unseen().length > 0) killNewcomers();
  return yield* waitOut(roster, {
    deadline: system.now() + plan.confirmMs,
    awaits: (member) => !denied.has(member),
    act: () => {
      killNewcomers();
      return Number.POSITIVE_INFINITY;
    },
    isCutShort: () => false,
  });
}

/**
 * The kill, from the first signal to the report. `asked` holds those that have had the polite
 * signal, from this kill or from one that overlaps it.
 */
export function* kill(
  roster: Roster,
  plan: KillPlan,
  asked = new Set<Member>(),
): Steps<KillReport> {
  const isPolite = roster.membership.system.platform !== 'win32' && plan.killSignal !== 'SIGKILL';
  let proven = isPolite && (yield* askPolitely(roster, plan, asked));
  if (!proven && (plan.escalate || !isPolite)) proven = yield* force(roster, plan);
  // Not after a proof, which does not cover what a member did between that pass and its death.
  if (!proven) for (const member of roster.live()) member.poll();
  return roster.conclude(proven);
}
