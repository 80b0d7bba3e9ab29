// What ends a tree without a call of `kill`: an abort, the time-out, a limit, or the owner's end.
import { abortError } from '../core/errors.js';
import type { KillReport } from '../core/report.js';
import type { ProcessRow } from '../core/rows.js';
import type { KillOptions } from '../kill/options.js';
import { DEFAULT_POLL_MS } from '../members/follower.js';
import type { Member } from '../members/member.js';
import type { KillRequest, Life } from './life.js';
import { hasLimits, limitError, watchLimits } from './limits.js';
import { atProcessExit } from './on-exit.js';
import { killOnSignal } from './on-signal.js';
import type { OwnOptions } from './process-tree.js';

export interface Triggers extends OwnOptions {
  timeout?: number | undefined;
  killOnExit?: boolean | undefined;
}

/** Hears that a trigger has fired, with the error that `spawn` would emit for it. */
export type OnInterrupt = (error: Error | undefined) => void;

/**
 * Under `includeRoot: false`, the root may start its next job while the members that exceeded a
 * limit are being killed. These options spare that job.
 */
function sparingNextJobs(life: Life, offenders: Member[]): KillOptions {
  const { includeRoot, spare } = life.defaults;
  if (includeRoot) return {};
  const [root, tokens] = [life.source.root(), offenders.map(({ row }) => row.startToken)];
  const isNext = (row: ProcessRow): boolean =>
    row.ppid === root?.pid && !tokens.includes(row.startToken);
  return { spare: (row) => isNext(row) || !!spare?.(row) };
}

/** Sets up every trigger that the options ask for. None of them keeps the event loop alive. */
export function arm(life: Life, options: Triggers, onInterrupt?: OnInterrupt): void {
  const { system, container } = life;
  const { signal, timeout = 0, limits, pollMs = DEFAULT_POLL_MS, killOnExit } = options;
  const fire = (request: KillRequest, error?: Error): Promise<KillReport> => {
    // Start the kill first: `onInterrupt` may emit an 'error', which throws if it has no listener.
    const killed = life.killFor(request);
    life.inBackground(() => killed);
    onInterrupt?.(error);
    return killed;
  };

  if (killOnExit) life.atEnd(atProcessExit(() => life.blockingKill({})));
  // A fatal signal emits no 'exit'.
  if (options.killOnSignal ?? killOnExit) killOnSignal(life);
  if (timeout > 0) {
    const deadline = system.now() + timeout;
    const check = (): void => {
      // A timer may fire early.
      if (system.now() >= deadline) fire({ cause: { reason: 'timeout' } });
      else life.atEnd(system.setTimer(deadline - system.now(), check, false));
    };
    life.atEnd(system.setTimer(timeout, check, false));
  }
  if (hasLimits(limits)) {
    if (container) life.members();
    watchLimits(life, limits, pollMs, (limit, used, offenders) => {
      const options = sparingNextJobs(life, offenders);
      const killed = fire({ cause: { reason: 'limit', limit }, options });
      // A tracked tree has no `result()` to report the limit, so its `wait` rejects with this
      // error.
      const error = limitError(limit, used, limits[limit]);
      if (!container) life.inBackground(() => killed.then(() => Promise.reject(error)));
      return killed;
    });
  }
  if (!signal) return;
  life.whenAborted(signal, () => fire({ cause: { reason: 'abort' } }, abortError(signal)));
}
