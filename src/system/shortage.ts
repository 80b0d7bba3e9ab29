import { messageOf, ProcessTableError } from '../core/errors.js';

const SHORTAGE = /\b(EMFILE|ENFILE|ENOMEM)\b/;

export function isShortage({ code }: ProcessTableError): boolean {
  return SHORTAGE.test(code);
}

/**
 * Throws if `cause` is a lack of descriptors or memory. That may pass, so it must not be reported
 * as a missing or broken addon.
 */
export function throwIfShortage(cause: unknown): void {
  const { code: given, syscall }: Partial<NodeJS.ErrnoException> = Object(cause);
  // Bun names the errno only in its message.
  const [code] = SHORTAGE.exec(String(given ?? messageOf(cause))) ?? [];
  if (!code) return;
  throw new ProcessTableError(`${code}: cannot load proctable just now`, { code, syscall, cause });
}

/** Undefined if `read` throws, unless that is for a shortage. For reads that we can do without. */
export function unlessItFails<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (cause) {
    throwIfShortage(cause);
    return undefined;
  }
}
