import { ProcessTableError } from './errors.js';

/** What a read gave, or why it could not be made. */
export type Attempt<T> =
  { value: T; failure: undefined } | { value: undefined; failure: ProcessTableError };

/** Runs `read`, and returns its failure instead of throwing it. Any other error is thrown. */
export function attempt<T>(read: () => T): Attempt<T> {
  try {
    return { value: read(), failure: undefined };
  } catch (error) {
    if (error instanceof ProcessTableError) return { value: undefined, failure: error };
    throw error;
  }
}
