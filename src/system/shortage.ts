import { messageOf, ProcessTableError } from '../core/errors.js';
import { fieldOf } from '../core/own.js';

const SHORTAGE = /\b(EMFILE|ENFILE|ENOMEM)\b/;

export function isShortage({ code }: ProcessTableError): boolean {
  return SHORTAGE.test(code);
}

/**
 * For the reads that only steer the search for the addon. A lack of descriptors or memory is thrown
 * all the same: it may pass, and must not steer the search wrong for good.
 */
export function unlessItFails<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (cause) {
    // Bun names the errno only in its message.
    const [code] = SHORTAGE.exec(String(fieldOf(Object(cause), 'code') ?? messageOf(cause))) ?? [];
    if (!code) return undefined;
    const syscall = fieldOf(Object(cause), 'syscall') as string | undefined;
    throw new ProcessTableError(`${code}: cannot load proctable just now`, {
      code,
      syscall,
      cause,
    });
  }
}
