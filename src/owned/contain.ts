import { hasEnded, isChildProcess, isYetToStart } from '../core/child.js';
import { abortError } from '../core/errors.js';
import { checkTarget, type Target } from '../core/target.js';
import { lookUpOne } from '../identity/look-up.js';
import { unverifiedTarget } from '../members/verdict.js';
import type { Offer, Spawned } from '../system/container.js';
import { currentContainers } from '../system/containers/current.js';
import { currentSystem } from '../system/current.js';
import { pollDelay } from '../system/steps.js';
import type { System } from '../system/system.js';
import { backstopFor, Command } from './command.js';
import type { ProcessTree, TreeResult } from './process-tree.js';
import { type ContainOptions, checkContainArguments } from './spawn-options.js';
import { OwnedTree } from './tree.js';

/** The tree of a command that another library is to spawn. */
export interface ContainedTree extends ProcessTree {
  /** Hand these two to whatever does the spawning, in place of the real ones. They serve once. */
  readonly command: string;
  readonly args: string[];
  /**
   * Tells of the process that was spawned. Windows needs it, to put that process in a Job: a
   * terminal that has no `pid` yet goes in when it has one.
   * Elsewhere it returns once the command runs, and lets `result` know of a terminal that has died.
   */
  attach(spawned: Target): void;
  /**
   * Resolves once the command's status is known, and only the spared are left. Rejects if it never
   * started, or a kill failed.
   */
  result(): Promise<TreeResult>;
}

function findSpawned(system: System, target: unknown): Spawned {
  const claim = checkTarget(target, 'spawned');
  const finding = lookUpOne(system, claim);
  if (finding.error) throw unverifiedTarget(finding);
  return {
    pid: claim.pid,
    row: (finding.status === 'alive' && finding.row) || null,
    child: isChildProcess(target) ? target : undefined,
  };
}

function attach(system: System, offer: Offer, target: unknown, since = system.now()): void {
  if (!isYetToStart(target)) {
    offer.attach(findSpawned(system, target));
  } else if (hasEnded(target)) {
    offer.withdraw();
  } else {
    // The terminal has no PID yet, so poll for one. Go on even after the tree has ended, as the
    // process must then be terminated when it appears.
    const tryAgain = (): void => {
      try {
        attach(system, offer, target, since);
      } catch (error) {
        offer.withdraw(error as Error);
      }
    };
    system.setTimer(pollDelay(system.now() - since), tryAgain, false);
  }
}

/**
 * Gives `spawnTree`'s containment to a command that another library spawns, such as execa, node-pty
 * or the MCP SDK. It starts nothing itself.
 */
export function contain(command: string, options?: ContainOptions): ContainedTree;
export function contain(
  command: string,
  args?: readonly string[],
  options?: ContainOptions,
): ContainedTree;
export function contain(command: unknown, args?: unknown, options?: unknown): ContainedTree {
  const system = currentSystem();
  const [launch, treeOptions] = checkContainArguments(system.platform, command, args, options);
  system.host(); // offer nothing where the table cannot be read
  const offer = currentContainers().offer(system, launch, backstopFor(system, treeOptions));
  const owned = new Command(system, offer, treeOptions);
  const { signal } = treeOptions;
  if (signal) owned.life.whenAborted(signal, () => offer.withdraw(abortError(signal)));
  const tree = Object.assign(new OwnedTree(owned.life), {
    command: offer.command,
    attach: (spawned: Target): void => attach(system, offer, spawned),
    result: (): Promise<TreeResult> => owned.result(),
  });
  const getArgs = { get: () => offer.args, enumerable: true };
  return Object.defineProperty(tree, 'args', getArgs) as typeof tree & ContainedTree;
}
