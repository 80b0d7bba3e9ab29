import { pollUntilOneLives } from '../identity/pin.js';
import type { Member } from '../members/member.js';
import { pollDelay, type Steps } from '../system/steps.js';
import type { Roster } from './roster.js';

// Looks catch what is born while we wait. They take at most this share of the time.
const LOOK_DUTY = 0.1;
const FIRST_LOOK_MS = 4;
// A member that stops itself has to be continued, and only a look shows that. So even a tree that
// does not fork is looked at, less often as the wait drags on.
const LONGEST_UNSEEN_MS = 1000;
// How long an endless wait may go on with nobody left to wait for, and still no proof.
const MOST_UNPROVEN_MS = 5000;

export interface Phase {
  limitMs: number;
  isCutShort(): boolean;
  /** Whether the phase waits for this live member. */
  awaits(member: Member): boolean;
  /** Sends what is due, and returns the time at which it next has something to send. */
  act(now: number): number;
}

/** Waits until a fresh look proves that nobody is left to wait for (true), or time is up. */
export function* waitForProof(roster: Roster, phase: Phase): Steps<boolean> {
  const { system } = roster.membership;
  const awaited = (): Member[] => roster.live().filter(phase.awaits);
  const startedAt = system.now();
  const deadline = startedAt + phase.limitMs;
  let nextLookAt = startedAt + FIRST_LOOK_MS;
  let [sleptAt, busyAt, lookedAt] = [startedAt, startedAt, startedAt];

  for (;;) {
    const needsPolling = pollUntilOneLives(awaited()) !== undefined;
    let now = system.now();
    const isOver = now >= deadline || phase.isCutShort();
    const mustLook = isOver || awaited().length === 0;
    if (mustLook || now >= nextLookAt) {
      const isStale = now - lookedAt > Math.min((now - startedAt) / 3, LONGEST_UNSEEN_MS);
      if (mustLook || isStale || needsPolling || roster.mayHaveGrown()) {
        if (roster.proveEmpty(phase.awaits, { isLastChance: isOver, sleptAt })) return true;
        lookedAt = now;
      }
      const cost = system.now() - now;
      now += cost;
      nextLookAt = now + Math.max(2 * pollDelay(now - startedAt), cost / LOOK_DUTY);
    }
    const nextActAt = phase.act(now);

    const isIdle = awaited().length === 0;
    if (!isIdle || roster.unverifiable().length > 0) busyAt = now;
    if (isOver || now - busyAt > MOST_UNPROVEN_MS) return false;
    // The look may have found newcomers, of whose exits no event will tell.
    const mustPoll = isIdle || awaited().some(({ watched }) => !watched);
    const nextPollAt = mustPoll ? now + pollDelay(now - startedAt) : nextLookAt;
    sleptAt = system.now();
    yield Math.max(Math.min(deadline, nextActAt, nextLookAt, nextPollAt) - sleptAt, 0);
  }
}
