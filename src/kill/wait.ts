import { checkAbortSignal, checkOptions } from '../core/checks.js';
import { abortError } from '../core/errors.js';
import { type Claim, checkTargets, type Target } from '../core/target.js';
import { lookUp } from '../identity/look-up.js';
import { Pin, pollUntilOneLives } from '../identity/pin.js';
import { currentSystem } from '../system/current.js';
import type { System } from '../system/system.js';
import { Alarm, pollDelay, runAsync, type Steps } from './steps.js';

/** Options of a wait. */
export interface WaitOptions {
  /** Aborting it rejects with an `AbortError`. For a time-out, pass `AbortSignal.timeout(ms)`. */
  signal?: AbortSignal | undefined;
}

// A shortage of descriptors or memory may pass. After this long, say that we cannot tell.
const MOST_FAILING_MS = 1000;

export function checkWaitOptions(options: unknown): WaitOptions {
  return checkOptions<WaitOptions>(options, { signal: checkAbortSignal });
}

function* waitForAll(
  system: System,
  claims: Claim[],
  alarm: Alarm,
  signal?: AbortSignal,
): Steps<void> {
  if (signal?.aborted) throw abortError(signal);
  const live = new Set<Pin>();
  let unwatched: Pin[] = [];
  try {
    for (const finding of lookUp(system, claims)) {
      if ('error' in finding) throw finding.error;
      if (finding.status !== 'alive') continue;
      const pin: Pin = new Pin(system, finding.row, () => {
        live.delete(pin);
        pin.close();
        if (live.size === 0) alarm.ring();
      });
      live.add(pin);
      pin.hold();
      if (!pin.watched) unwatched.push(pin);
    }

    const startedAt = system.now();
    for (let knownAt = startedAt; ; ) {
      const polled = pollUntilOneLives(unwatched);
      if (live.size === 0) return;
      if (signal?.aborted) throw abortError(signal);
      if (!polled?.failure) knownAt = system.now();
      else if (system.now() - knownAt > MOST_FAILING_MS) throw polled.failure;
      unwatched = polled ? unwatched.slice(unwatched.indexOf(polled)) : [];
      yield polled ? pollDelay(system.now() - startedAt) : Number.POSITIVE_INFINITY;
    }
  } finally {
    for (const pin of live) pin.close();
  }
}

/** Resolves once every target has exited. They need not be the caller's children. */
export async function waitForExit(
  target: Target | readonly Target[],
  options?: WaitOptions,
): Promise<void> {
  const system = currentSystem();
  const claims = checkTargets(target, 'target');
  const { signal } = checkWaitOptions(options);
  const alarm = new Alarm();
  return runAsync(system, waitForAll(system, claims, alarm, signal), alarm, signal);
}
