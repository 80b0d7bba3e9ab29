import { type Checks, checkAbortSignal, checkBoolean, checkOptions } from '../core/checks.js';
import { DISPOSE } from '../core/dispose.js';
import { withCode } from '../core/errors.js';
import { currentSystem } from '../system/current.js';
import type { Adoption, System } from '../system/system.js';
import { Sweeper } from './sweeper.js';

/** Options of `reapOrphans`. */
export interface ReapOptions {
  /** Makes this process the new parent of its descendants' orphans. Linux only. Default: false. */
  adopt?: boolean | undefined;
  /** Aborting it closes the reaper. */
  signal?: AbortSignal | undefined;
}

/** What `reapOrphans` returns. */
export interface Reaper extends Disposable {
  /** Stops reaping, and adopting. */
  close(): void;
}

const CHECKS: Checks<ReapOptions> = { adopt: checkBoolean, signal: checkAbortSignal };

/** Starts something for its first user, and stops it after its last. */
class Shared {
  #users = 0;
  #stop: (() => void) | undefined;

  /** Returns the function to call, once, when done. */
  use(start: () => () => void): () => void {
    this.#stop ??= start();
    this.#users++;
    return () => {
      if (--this.#users > 0) return;
      this.#stop?.();
      this.#stop = undefined;
    };
  }
}

const sweeping = new Shared();
const adopting = new Shared();

/** Returns the functions that undo it. */
function startReaping(system: System, adoption: Adoption, adopt: boolean): (() => void)[] {
  if (!adopt && system.pid !== 1 && !adoption.isSubreaper()) return [];
  if (!adoption.isMainThread()) {
    const message = 'reapOrphans must be called on the main thread, which inherits the orphans';
    throw withCode(new Error(message), 'ERR_WORKER_UNSUPPORTED_OPERATION');
  }
  const stopSweeping = sweeping.use(() => {
    const sweeper = new Sweeper(system, adoption);
    return () => sweeper.close();
  });
  if (!adopt) return [stopSweeping];
  try {
    const stopAdopting = adopting.use(() => {
      const wasSubreaper = adoption.isSubreaper();
      adoption.setSubreaper(true);
      return () => adoption.setSubreaper(wasSubreaper);
    });
    return [stopSweeping, stopAdopting];
  } catch (error) {
    stopSweeping();
    throw error;
  }
}

/**
 * Reaps the zombies that a Node running as PID 1, or as a subreaper, inherits. Anywhere else it does
 * nothing. It does not keep the event loop alive.
 */
export function reapOrphans(options?: ReapOptions): Reaper {
  const system = currentSystem();
  const { adopt = false, signal } = checkOptions(options, CHECKS);
  const adoption = system.adoption();
  if (adopt && !adoption) {
    throw withCode(new Error('Adopting orphans is supported only on Linux'), 'ENOTSUP');
  }
  const stops = adoption && !signal?.aborted ? startReaping(system, adoption, adopt) : [];
  const close = () => {
    signal?.removeEventListener('abort', close);
    for (const stop of stops.splice(0)) stop();
  };
  signal?.addEventListener('abort', close);
  return { close, [DISPOSE]: close } as unknown as Reaper;
}
