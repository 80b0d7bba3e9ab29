// Whatever waits is written once, as steps that ask to wait. Two small drivers run them.
import type { System } from './system.js';

/** Each yield asks to be resumed within so many milliseconds, and may be resumed sooner. */
export type Steps<Result> = Generator<number, Result, void>;

/**
 * A wait that `ring` cuts short. A ring while nobody waits is dropped, which is safe because steps
 * check their condition before each wait.
 */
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

// Steps that wake together, such as those of 500 kills, give the event loop a turn after this long.
const LONGEST_TURN_MS = 10;

const comingTurns = new WeakMap<System, Promise<number>>();

/**
 * Resolves, with the time, once the event loop has dealt with the I/O that is ready. By then Node
 * has usually reaped a child whose exit we have just heard of, which makes the proof cheaper.
 */
function nextTurn(system: System): Promise<number> {
  const turn =
    comingTurns.get(system) ??
    new Promise<number>((resolve) => {
      const begin = (): void => {
        comingTurns.delete(system);
        resolve(system.now());
      };
      // One timer would fire right after the I/O phase, which is long when many children end at
      // once. A second one lets the program's own timers run before our steps.
      system.setTimer(0, () => system.setTimer(0, begin, true), true);
    });
  comingTurns.set(system, turn);
  return turn;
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
      let turnBeganAt: number;
      do turnBeganAt = await nextTurn(system);
      while (system.now() - turnBeganAt > LONGEST_TURN_MS);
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

/** Takes several series of steps side by side, until all have ended or failed. */
export function* together<T>(series: readonly Steps<T>[]): Steps<PromiseSettledResult<T>[]> {
  const results: PromiseSettledResult<T>[] = [];
  for (const left = new Map(series.entries()); ; ) {
    let soonestMs = Number.POSITIVE_INFINITY;
    for (const [index, steps] of left) {
      try {
        const step = steps.next();
        if (step.done) results[index] = { status: 'fulfilled', value: step.value };
        else soonestMs = Math.min(soonestMs, step.value);
      } catch (reason) {
        results[index] = { status: 'rejected', reason };
      }
      if (Object.hasOwn(results, index)) left.delete(index);
    }
    if (left.size === 0) return results;
    yield soonestMs;
  }
}

/** The pause between polls: short while an exit is likely, longer as the wait drags on. */
export function pollDelay(waitedMs: number): number {
  return Math.min(Math.max(waitedMs / 8, 1), 50);
}
