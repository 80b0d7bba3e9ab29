import type {
  ChildProcess,
  ChildProcessByStdio,
  ChildProcessWithoutNullStreams,
  SpawnOptionsWithoutStdio,
  StdioNull,
  StdioPipe,
} from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { abortError } from '../core/errors.js';
import type { Signal } from '../core/signals.js';
import { Container, type Started } from '../system/container.js';
import { currentContainers } from '../system/containers/current.js';
import { KeptChild } from '../system/containers/kept-child.js';
import { currentSystem } from '../system/current.js';
import { nextTick } from '../system/originals.js';
import { backstopFor, Command } from './command.js';
import type { ProcessTree, TreeResult } from './process-tree.js';
import { checkSpawnArguments, type SpawnTreeOptions } from './spawn-options.js';
import { OwnedTree } from './tree.js';

/** The tree of a command that `spawnTree` started. */
export interface SpawnedTree<Child extends ChildProcess = ChildProcess> extends ProcessTree {
  /** The command, as `child_process.spawn` would return it. Its `kill` reaches the command alone. */
  readonly child: Child;
  /**
   * Resolves once the command's status is known, and only the spared are left. Rejects if it never
   * started, or a kill failed. Once it has been called, `child`'s `'error'` needs no listener.
   */
  result(): Promise<TreeResult>;
}

type Piped = SpawnTreeOptions & Pick<SpawnOptionsWithoutStdio, 'stdio'>;
type Triple = [StdioPipe | StdioNull, StdioPipe | StdioNull, StdioPipe | StdioNull];
type StreamIf<Entry, Stream> = Entry extends StdioPipe ? Stream : null;
type ChildOf<Stdio extends Triple> = ChildProcessByStdio<
  StreamIf<Stdio[0], Writable>,
  StreamIf<Stdio[1], Readable>,
  StreamIf<Stdio[2], Readable>
>;

const ignore = (): void => {};

/** `spawn` would start the command and kill it at once. These are the events that follow from that. */
function abortedBeforeStart(child: KeptChild, signal: AbortSignal, killSignal: Signal): Started {
  const [container, error] = [new Container(), abortError(signal)];
  container.fail(error);
  child.killed = true;
  nextTick(() => child.emit('error', error));
  nextTick(() => child.exit(null, typeof killSignal === 'string' ? killSignal : 'SIGTERM'));
  return { container, child };
}

/**
 * Like `child_process.spawn`, but all that the command starts belongs to the tree, daemons
 * included, and the tree is killed when the calling process or Worker ends, even by SIGKILL.
 */
export function spawnTree(
  command: string,
  options?: Piped,
): SpawnedTree<ChildProcessWithoutNullStreams>;
export function spawnTree<Stdio extends Triple>(
  command: string,
  options: SpawnTreeOptions & { stdio: Stdio },
): SpawnedTree<ChildOf<Stdio>>;
export function spawnTree(command: string, options?: SpawnTreeOptions): SpawnedTree;
export function spawnTree(
  command: string,
  args?: readonly string[],
  options?: Piped,
): SpawnedTree<ChildProcessWithoutNullStreams>;
export function spawnTree<Stdio extends Triple>(
  command: string,
  args: readonly string[] | undefined,
  options: SpawnTreeOptions & { stdio: Stdio },
): SpawnedTree<ChildOf<Stdio>>;
export function spawnTree(
  command: string,
  args?: readonly string[],
  options?: SpawnTreeOptions,
): SpawnedTree;
export function spawnTree(command: unknown, args?: unknown, options?: unknown): SpawnedTree {
  const system = currentSystem();
  const [launch, treeOptions] = checkSpawnArguments(system.platform, command, args, options);
  const plan = backstopFor(system, treeOptions);
  system.host(); // start nothing where the table cannot be read
  const { signal } = treeOptions;
  const { container, child } = signal?.aborted
    ? abortedBeforeStart(new KeptChild(launch, system.platform), signal, plan.killSignal)
    : currentContainers().start(system, launch, plan);
  let isResultWanted = false;
  // After an abort or a time-out, the callback sets `killed` and emits 'error', as `spawn` does.
  const owned = new Command(system, container, treeOptions, (error) => {
    if ((child.exitCode ?? child.signalCode) !== null) return;
    Object.assign(child, { killed: true });
    if (error && (!isResultWanted || child.listenerCount('error') > 0)) child.emit('error', error);
  });
  if (container.failure && container.pid !== undefined) throw container.failure;
  const result = (): Promise<TreeResult> => {
    // For the errors that `child` emits by itself.
    if (!isResultWanted) child.on('error', ignore);
    isResultWanted = true;
    return owned.result();
  };
  return Object.assign(new OwnedTree(owned.life), { child, result });
}
