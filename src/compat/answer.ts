import { nextTick, setImmediate } from '../system/originals.js';

/** Any callback of an overload. The overload says what it is given. */
export type Callback = (error: never, result: never) => void;

/**
 * Calls `done` outside the promise, so that an exception in it is an uncaught exception and not a
 * rejection. `util.callbackify` does the same, but with a `nextTick` that a test runner can fake.
 */
export function callBack<Result>(
  work: Promise<Result>,
  done: (error: Error | null, result: Result) => void,
): void {
  work.then(
    (result) => nextTick(done, null, result),
    (error: Error) => nextTick(done, error),
  );
}

/** Lets the event loop go round once. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

/**
 * Hands the result of `work` to the callback, or returns its promise if there is none. A `refusal`
 * of the arguments takes the place of the work, and as in the originals it calls back at once.
 */
export function answer<Result>(
  refusal: Error | undefined,
  work: () => Promise<Result>,
  callback: Callback | undefined,
): Promise<Result> | undefined {
  if (typeof callback !== 'function') return refusal ? Promise.reject(refusal) : work();
  const done = callback as (error: Error | null, result?: Result) => void;
  if (refusal) done(refusal);
  else callBack(work(), done);
  return undefined;
}
