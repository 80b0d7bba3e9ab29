// A file that `proctable embed` has written registers its binaries here, and the loader looks here
// first. The list is a global, so that the file imports nothing, and serves every copy of the
// package in the program.
import type { Build } from './builds.js';

export interface Embedded {
  version: string;
  /** Puts a target's binaries on disk unless they are there, verified. Throws if it cannot. */
  unpack(target: string): Build;
}

const KEY = Symbol.for('proctable.embedded');
const holder = globalThis as { [KEY]?: Embedded[] };

export function allEmbedded(): Embedded[] {
  return holder[KEY] ?? [];
}

export function addEmbedded(embedded: Embedded): void {
  holder[KEY] = [...allEmbedded(), embedded];
}
