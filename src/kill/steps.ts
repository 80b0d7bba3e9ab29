// Whatever waits is written once, as steps that ask to wait. Two small drivers run them.
import type { System } from '../system/system.js';

/** Each yield asks to be resumed within so many milliseconds, and may be resumed sooner. */
export type Steps<Result> = Generator<number, Result, void>;

/** Cuts a wait short. Steps look at the world before they yield, so an unheard ring is no loss. */
export class Alarm {
  #wake: (() => void) | undefined;

  readonly ring = (): void => this.#wake?.();

  /** Its timer also keeps the event loop alive. */
  wait(system: System, ms: number): Promise<void> {
    return new Promise((resolve) => {
      const cancel = system.setTimer(ms, this.ring, true);
      this.#wake = () => {
        this.#wake = undefined;
        cancel();
        resolve();
      };
    });
  }
}

/** Runs up to the first wait before it returns. An abort of `signal` rings the alarm. */
export async function runAsync<Result>(
  system: System,
  steps: Steps<Result>,
  alarm: Alarm,
  signal?: AbortSignal,
): Promise<Result> {
  signal?.addEventListener('abort', alarm.ring);
  try {
    for (;;) {
      const step = steps.next();
      if (step.done) return step.value;
      await alarm.wait(system, step.value);
    }
  } finally {
    signal?.removeEventListener('abort', alarm.ring);
  }
}

export function runSync<Result>(system: System, steps: Steps<Result>): Result {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
    system.block(step.value);
  }
}

/** The pause between polls: short while an exit is likely, longer as the wait drags on. */
export function pollDelay(waitedMs: number): number {
  return Math.min(Math.max(waitedMs / 8, 1), 50);
}
