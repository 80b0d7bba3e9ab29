import { callbackify } from 'node:util';

/** Any callback of an overload. The overload says what it is given. */
export type Callback = (error: never, result: never) => void;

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
  // Unlike `then`, this leaves an exception in the callback an uncaught exception.
  else callbackify(work)(done);
  return undefined;
}
