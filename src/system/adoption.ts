import type { Addon } from './addon.js';
import { callNative } from './native-errors.js';
import { setImmediate } from './originals.js';
import type { Adoption } from './system.js';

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
