import { attempt } from '../core/attempt.js';
import { pollUntilOneLives } from '../identity/pin.js';
import { UNSHARED } from '../members/membership.js';
import { pollDelay, type Steps } from '../system/steps.js';
import type { System } from '../system/system.js';
import type { Following } from './following.js';

// How long a wait puts up with looks that fail before it says that it cannot tell.
const MOST_FAILING_MS = 5000;

interface Wait {
  system: System;
  includeRoot: boolean;
  /** Throws if the wait is to fail. */
  check(): void;
  /** Whether something is under way that the wait has to outlast, such as a kill of leftovers. */
  isBusy(): boolean;
}

/** Waits until a tree has no live member, or has been released. */
export function* waitUntilEmpty(
  following: Following,
  { system, includeRoot, check, isBusy }: Wait,
): Steps<void> {
  const startedAt = system.now();

  for (let knownAt = startedAt; ; ) {
    check();
    if (following.state === 'released') return;
    const isHeld = includeRoot && following.askKernel() === 'occupied';
    if (isBusy() || isHeld || following.pendingOffer) {
      yield Number.POSITIVE_INFINITY;
      knownAt = system.now();
      continue;
    }

    const unwatched = pollUntilOneLives(following.awaited());
    const mustLook = following.awaited().length === 0 || following.hasLookFailed;
    const failure = mustLook ? attempt(() => following.look(UNSHARED)).failure : undefined;
    if (following.state !== 'following') return;
    // Without `includeRoot` the root's life is no reason to wait, though the tree goes on.
    const isRootAlone = following.membership?.occupancy(following.concern) === 'empty';
    if (!failure && isRootAlone && following.membership?.root?.exited === false) return;

    const now = system.now();
    if (!failure) knownAt = now;
    else if (now - knownAt > MOST_FAILING_MS) throw failure;
    const hasEvents = !mustLook && !unwatched;
    yield hasEvents ? Number.POSITIVE_INFINITY : pollDelay(now - startedAt);
    if (hasEvents) knownAt = system.now();
  }
}
