import { builtin } from '../core/builtins.js';
import { ProcessTableError } from '../core/errors.js';

export function errnoName(errno: number | undefined): string {
  const { constants } = builtin('node:os');
  return Object.entries(constants.errno).find(([, value]) => value === errno)?.[0] ?? 'UNKNOWN';
}

/** Gives an error thrown by the addon its public form. Any other passes through. */
function translate(error: unknown): unknown {
  if (typeof error !== 'object' || error === null || !Object.hasOwn(error, 'errno')) return error;
  const { errno, syscall, message } = error as NodeJS.ErrnoException;
  const code = errnoName(errno);
  const text = `${code}: ${message || `${syscall} failed on the process table`}`;
  return new ProcessTableError(text, { code, syscall, cause: error });
}

export function callNative<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw translate(error);
  }
}

export async function awaitNative<T>(call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (error) {
    throw translate(error);
  }
}
