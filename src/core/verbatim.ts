/** The key of an option of `spawnTree` that only `proctable run` gives. */
export const VERBATIM = Symbol.for('proctable.verbatim');

/** What a POSIX command gets that `spawn` cannot express. Each character stands for one byte. */
export interface Verbatim {
  argv: string[];
  /** Each is NAME=VALUE. */
  variables: string[];
  /** Of stdin, stdout and stderr, those that have O_NONBLOCK, which `spawn` takes away. */
  nonBlocking: number[];
}
