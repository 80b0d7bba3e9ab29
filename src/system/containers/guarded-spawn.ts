import type { ChildProcess, SpawnOptions } from 'node:child_process';
import { builtin } from '../../core/builtins.js';
import { bare, ownValue } from '../../core/own.js';

/** Node's `spawn`, kept from taking options and variables from a polluted Object.prototype. */
export function guardedSpawn(file: string, args: string[], options: SpawnOptions): ChildProcess {
  const env = bare(ownValue(options, 'env') ?? process.env);
  // `spawn` copies this one from `process.env`, inherited or not, unless `env` has the key.
  env.NODE_V8_COVERAGE ??= ownValue(process.env, 'NODE_V8_COVERAGE');
  return builtin('node:child_process').spawn(file, args, bare({ ...options, env }));
}
