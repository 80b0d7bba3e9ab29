import { ProcessTableError } from '../core/errors.js';

const SHORTAGE = /\b(EMFILE|ENFILE|ENOMEM)\b/;

/** For a file of ours that could not be read: a lack of descriptors or memory may pass. */
export function throwIfShortage(cause: unknown): void {
  const error: NodeJS.ErrnoException = Object(cause);
  // Bun's `require` names the errno only in its message.
  const [code] = SHORTAGE.exec(error.code ?? error.message) ?? [];
  if (!code) return;
  const { syscall } = error;
  throw new ProcessTableError(`${code}: cannot load proctable just now`, { code, syscall, cause });
}
