import { attempt } from '../core/attempt.js';
import { abortError } from '../core/errors.js';
import { pollUntilOneLives } from '../identity/pin.js';
import { type Concern, UNSHARED } from '../members/membership.js';
import { pollDelay, type Steps } from '../system/steps.js';
import type { Following } from './following.js';

/** How long a tree puts up with looks that fail before it says that it cannot tell. */
export const MOST_FAILING_MS = 5000;
// How long a command that is dead gets for its status to arrive. A debugger can hold it back.
const LONGEST_STATUS_MS = 1000;

export interface Wait {
  signal: AbortSignal | undefined;
  /** Whom it waits for. */
  concern: Concern;
  /** What the wait is to fail with, if anything, once nothing is under way. */
  failure(): { error: unknown } | undefined;
  /** Whether something is under way that the wait has to outlast, such as a kill of leftovers. */
  isBusy(): boolean;
}

/** Waits until a tree has no live member that counts, or has been released. */
export function* waitUntilEmpty(tree: Following, wait: Wait): Steps<void> {
  const [{ system }, { signal, concern }] = [tree, wait];
  const startedAt = system.now();

  for (let knownAt = startedAt; ; ) {
    if (signal?.aborted) throw abortError(signal);
    if (!wait.isBusy()) {
      const failed = wait.failure();
      if (failed) throw failed.error;
      if (tree.state === 'released') return;
    }
    const countsAll = tree.defaults.includeRoot && !tree.sparing.isAnySpared;
    const isHeld = countsAll && tree.askKernel() === 'occupied';
    if (wait.isBusy() || isHeld || tree.container?.stage === 'pending') {
      yield Number.POSITIVE_INFINITY;
      knownAt = system.now();
      continue;
    }

    const unwatched = pollUntilOneLives(tree.awaited(concern));
    const mustLook = tree.awaited(concern).length === 0 || tree.hasLookFailed;
    const failure = mustLook ? attempt(() => tree.look(UNSHARED, concern)).failure : undefined;
    if (tree.state !== 'following') return;
    // If only members that do not count are left, such as spared ones, the wait is over though the
    // tree goes on.
    const areOthersAlone = tree.membership?.occupancy(concern) === 'empty';
    if (!failure && areOthersAlone && tree.membership?.live().length) return;

    const now = system.now();
    if (!failure) knownAt = now;
    else if (now - knownAt > MOST_FAILING_MS) throw failure;
    const hasEvents = !mustLook && !unwatched;
    yield hasEvents ? Number.POSITIVE_INFINITY : pollDelay(now - startedAt);
    if (hasEvents) knownAt = system.now();
  }
}

/**
 * Runs `steps`, and then, if the command is dead, waits briefly for its status, so that it is known
 * when the call resolves.
 */
export function* thenStatus<T>(tree: Following, steps: Steps<T>): Steps<T> {
  const result = yield* steps;
  const { system, container } = tree;
  if (container?.pid === undefined) return result;
  const isDead = tree.state === 'empty' || tree.membership?.root?.exited;
  const deadline = system.now() + LONGEST_STATUS_MS;
  while (isDead && !container.status && system.now() < deadline) yield deadline - system.now();
  return result;
}
