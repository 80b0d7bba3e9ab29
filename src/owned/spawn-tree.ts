import type { ChildProcess } from 'node:child_process';
import { abortError } from '../core/errors.js';
import { planKill } from '../kill/options.js';
import { currentSystem } from '../system/current.js';
import { Command } from './command.js';
import { EnclosedTree } from './enclosed-tree.js';
import { vacant } from './enclosure.js';
import { startInJob } from './job-enclosure.js';
import { startUnderKeeper } from './keeper-enclosure.js';
import type { ProcessTree } from './process-tree.js';
import { checkSpawnArguments, type SpawnTreeOptions } from './spawn-options.js';

/** The tree of a command that `spawnTree` started. */
export interface SpawnedTree extends ProcessTree {
  /** The command, as `child_process.spawn` would return it. Its `kill` reaches the command alone. */
  readonly child: ChildProcess;
}

/**
 * Like `child_process.spawn`, but all that the command starts belongs to the tree, daemons
 * included, and the tree is killed when the calling process or Worker ends, even by SIGKILL.
 */
export function spawnTree(command: string, options?: SpawnTreeOptions): SpawnedTree;
export function spawnTree(
  command: string,
  args?: readonly string[],
  options?: SpawnTreeOptions,
): SpawnedTree;
export function spawnTree(command: unknown, args?: unknown, options?: unknown): SpawnedTree {
  const system = currentSystem();
  const [launch, treeOptions] = checkSpawnArguments(system.platform, command, args, options);
  const plan = planKill(treeOptions);
  system.host(); // start nothing where the table cannot be read
  const { signal } = treeOptions;

  if (signal?.aborted) {
    const child = new Command(launch, system.platform);
    process.nextTick(() => child.fail(abortError(signal)));
    return new EnclosedTree(system, vacant(child), treeOptions);
  }
  const start = system.platform === 'win32' ? startInJob : startUnderKeeper;
  return new EnclosedTree(system, start(system, launch, plan), treeOptions);
}
