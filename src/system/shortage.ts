import { messageOf, ProcessTableError } from '../core/errors.js';

const SHORTAGE = /\b(EMFILE|ENFILE|ENOMEM)\b/;

export function isShortage({ code }: ProcessTableError): boolean {
  return SHORTAGE.test(code);
}

/** A lack of descriptors or memory may pass, so it is never taken for a lasting fault in loading. */
export function throwIfShortage(cause: unknown): void {
  const { code: given, syscall }: Partial<NodeJS.ErrnoException> = Object(cause);
  // Bun names the errno only in its message.
  const [code] = SHORTAGE.exec(String(given ?? messageOf(cause))) ?? [];
  if (!code) return;
  throw new ProcessTableError(`${code}: cannot load proctable just now`, { code, syscall, cause });
}

/** For the reads that only steer the search for the addon. */
export function unlessItFails<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (cause) {
    throwIfShortage(cause);
    return undefined;
  }
}
