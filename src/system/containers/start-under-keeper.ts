import type { ChildProcess } from 'node:child_process';
import type { Backstop, Launch, Started } from '../container.js';
import { loadAddon, readyKeeper } from '../load.js';
import { callNative } from '../native-errors.js';
import { nextTick } from '../originals.js';
import type { System } from '../system.js';
import { guardedSpawn } from './guarded-spawn.js';
import { adopt } from './keeper.js';
import { KeeperContainer } from './keeper-container.js';
import { encodeRequest } from './keeper-protocol.js';
import { KeptChild } from './kept-child.js';
import { isEmitted, isKeepersFault, keeperError } from './spawn-errors.js';

const ANSWER_POLL_MS = 1000;

/** The keeper hands its streams and IPC channel on to the command. Throws what `spawn` throws. */
function spawnKeeper(
  path: string,
  { stdio, options }: Launch,
  container: KeeperContainer,
): ChildProcess {
  const [ours, theirs] = callNative(() => loadAddon().socketPair());
  const keeper = container.connect(ours);
  const farEnd = adopt(theirs, false);
  try {
    const carrier = guardedSpawn(path, [`${stdio.length}`], {
      stdio: [...stdio, theirs],
      serialization: options.serialization,
    });
    carrier.unref();
    return carrier.once('exit', () => keeper.catchUp());
  } catch (error) {
    keeper.hangUp();
    throw error;
  } finally {
    farEnd.destroy();
  }
}

/** Starts a command on POSIX. It blocks until the exec, as `spawn` does. */
export function startUnderKeeper(system: System, launch: Launch, plan: Backstop): Started {
  const container = new KeeperContainer(system, launch);
  let path: string | undefined;
  try {
    path = readyKeeper();
    container.process = spawnKeeper(path, launch, container);
    container.keeper?.request(encodeRequest(launch, plan));
  } catch (error) {
    // If `path` is unset, `readyKeeper` has failed to write an embedded keeper to disk.
    if (path && !isKeepersFault(error)) throw error;
    container.fail(keeperError(error, launch));
  }
  const child = new KeptChild(launch, system.platform, container.process);
  container.process?.on('error', (error: NodeJS.ErrnoException) => {
    if (container.process?.pid === undefined) container.failure = keeperError(error, launch);
    // The other errors are those of the IPC channel. The only signals to it are our own wake-ups.
    else if (error.syscall !== 'kill') child.emit('error', error);
  });
  while (container.stage === 'pending') container.keeper?.catchUp(ANSWER_POLL_MS);

  const { pid, failure } = container;
  if (failure && !isEmitted(failure)) {
    child.stdin?.destroy();
    throw failure;
  }
  // By the next tick the keeper's own spawn has said why it failed, if it has.
  if (failure) nextTick(() => child.fail(container.failure ?? failure));
  if (pid !== undefined) {
    container.onExit = ({ exitCode, signal }) => child.exit(exitCode, signal);
    child.start({
      pid,
      signal: (signal) => container.signalCommand(signal),
      keepAlive: (keeps) => container.keeper?.keepAlive(keeps),
    });
  }
  return { container, child };
}
