import { fileURLToPath } from 'node:url';
import { compiledOnce } from '../support/made-once.mjs';

/** Compiles fixtures/NAME.c, and returns the program, or with `-shared` the library. */
export function compiled(name, ...flags) {
  return compiledOnce(
    fileURLToPath(new URL(`fixtures/${name}.c`, import.meta.url)),
    '-pthread',
    ...flags,
  );
}
