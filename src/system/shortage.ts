import { ProcessTableError } from '../core/errors.js';

const SHORTAGES = ['EMFILE', 'ENFILE', 'ENOMEM'];

type Shortage = NodeJS.ErrnoException & { code: string };

/** Whether a file could not be read for a lack of our own, which may pass. */
export function isShortage(error: unknown): error is Shortage {
  return SHORTAGES.includes(Object(error).code);
}

export function shortageError(cause: Shortage): ProcessTableError {
  const { code, syscall } = cause;
  return new ProcessTableError(`${code}: cannot load proctable just now`, { code, syscall, cause });
}
