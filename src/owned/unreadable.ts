import { ProcessTableError } from '../core/errors.js';

/** Runs `read`, and returns its failure to read instead of throwing it. */
export function unlessUnreadable(read: () => void): ProcessTableError | undefined {
  try {
    read();
    return undefined;
  } catch (error) {
    if (error instanceof ProcessTableError) return error;
    throw error;
  }
}
