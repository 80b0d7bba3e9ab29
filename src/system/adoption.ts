import type { Addon } from './addon.js';
import { callNative } from './native-errors.js';
import { setImmediate } from './originals.js';

/** What a process needs if it is to inherit orphans, and reap them. */
export interface Adoption {
  /** Orphans go to the main thread, and the calls about children see only the calling thread's. */
  isMainThread(): boolean;
  isSubreaper(): boolean;
  setSubreaper(on: boolean): void;
  /** This thread's children that have exited, whether it started them or inherited them. */
  zombies(): number[];
  /** Does nothing unless `pid` is one of those. */
  reap(pid: number): void;
  /** The CPU time in milliseconds of each other thread that is not asleep, by its id. */
  busyThreads(): Map<number, number>;
  /** Calls back when a child may have exited, until the function returned is called. */
  onChildExit(callback: () => void): () => void;
  /** Resolves after the event loop has polled for events. Call it from a timer. */
  afterPoll(): Promise<void>;
}

export function nativeAdoption(addon: Addon): Adoption {
  return {
    isMainThread: () => addon.isMainThread(),
    isSubreaper: () => addon.isSubreaper(),
    setSubreaper: (on) => callNative(() => addon.setSubreaper(on)),
    zombies: () => [...callNative(() => addon.listZombies())],
    reap: (pid) => callNative(() => addon.reap(pid)),
    busyThreads() {
      const pairs = callNative(() => addon.listBusyThreads());
      const threads = new Map<number, number>();
      for (let i = 0; i < pairs.length; i += 2) {
        threads.set(pairs[i] as number, pairs[i + 1] as number);
      }
      return threads;
    },
    onChildExit(callback) {
      // A signal's listener does not keep the event loop alive.
      process.on('SIGCHLD', callback);
      return () => process.off('SIGCHLD', callback);
    },
    afterPoll: () => new Promise((resolve) => setImmediate(resolve)),
  };
}
