import type { ChildProcess } from 'node:child_process';
import { type Container, type Launch, type OrphanPlan, vacant } from '../container.js';
import { keeperPath, loadAddon } from '../load.js';
import { callNative } from '../native-errors.js';
import type { System } from '../system.js';
import { guardedSpawn } from './guarded-spawn.js';
import { adopt, Keeper } from './keeper.js';
import { KeeperContainer } from './keeper-container.js';
import { encodeRequest } from './keeper-protocol.js';
import { failed, KeptChild } from './kept-child.js';
import { isKeepersFault, keeperError, spawnError, throwUnlessEmitted } from './spawn-errors.js';

/** The process's streams and IPC channel are the command's. Throws what `spawn` throws. */
function spawnKeeper({ stdio, options }: Launch): [Keeper, ChildProcess] {
  const [ours, theirs] = callNative(() => loadAddon().socketPair());
  const keeper = new Keeper(ours);
  const farEnd = adopt(theirs, false);
  try {
    const child = guardedSpawn(keeperPath(), [`${stdio.length}`], {
      stdio: [...stdio, theirs],
      serialization: options.serialization,
    });
    child.unref();
    child.once('exit', () => keeper.catchUp());
    return [keeper, child];
  } catch (error) {
    keeper.hangUp();
    throw error;
  } finally {
    farEnd.destroy();
  }
}

/** Starts a command on POSIX. */
export function startUnderKeeper(system: System, launch: Launch, plan: OrphanPlan): Container {
  let keeper: Keeper;
  let carrier: ChildProcess;
  try {
    [keeper, carrier] = spawnKeeper(launch);
  } catch (error) {
    if (!isKeepersFault(error)) throw error;
    return failed(new KeptChild(launch, system.platform), keeperError(error, launch));
  }
  const child = new KeptChild(launch, system.platform, carrier);
  keeper.request(encodeRequest(launch, plan));
  const answer = keeper.awaitAnswer();

  if (carrier.pid === undefined) {
    carrier.once('error', (error) => child.fail(keeperError(error, launch)));
    return vacant(child);
  }
  // The other errors are those of the IPC channel. The only signals to it are our own wake-ups.
  carrier.on('error', (error: NodeJS.ErrnoException) => {
    if (error.syscall !== 'kill') child.emit('error', error);
  });
  if (!answer) return failed(child, keeperError(new Error('it gave no answer'), launch));
  try {
    if (answer.kind !== 'failed') {
      return new KeeperContainer(system, keeper, answer, child, carrier);
    }
    return failed(child, throwUnlessEmitted(spawnError(answer.value, launch)));
  } catch (error) {
    child.stdin?.destroy();
    throw error;
  }
}
