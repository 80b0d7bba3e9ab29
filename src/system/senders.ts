import { SENDERS, type Senders } from '../core/interrupts.js';
import { signalNumber } from '../core/signals.js';
import type { Addon } from './addon.js';
import { platform, queueMicrotask } from './originals.js';

/** The signals that each caller of `trace` has asked for. */
const wishes = new Set<{ addon: Addon; signals: readonly NodeJS.Signals[] }>();

/** When a signal gets its first listener, the runtime installs its handler, which replaces ours. */
function onNewListener(event: unknown): void {
  for (const { addon, signals } of wishes) {
    const signal = signals.find((it) => it === event);
    if (!signal) continue;
    // Node has set it by now, and Deno is about to.
    addon.traceSenders(signalNumber(signal), true);
    queueMicrotask(() => refresh(addon, [signal]));
    return;
  }
}

function refresh(addon: Addon, signals: readonly NodeJS.Signals[]): void {
  for (const it of signals) addon.traceSenders(signalNumber(it), process.listenerCount(it) > 0);
}

export function nativeSenders(addon: Addon): Senders | null {
  // With the last listener Bun removes only a handler of its own, and tells nobody. Ours would
  // stay, and the program could no longer be interrupted.
  if (platform === 'win32' || Object.hasOwn(process.versions, 'bun')) return null;
  return {
    trace(signals) {
      const wish = { addon, signals };
      if (wishes.size === 0) process.on('newListener', onNewListener);
      wishes.add(wish);
      refresh(addon, signals);
      return () => {
        if (wishes.delete(wish) && wishes.size === 0) process.off('newListener', onNewListener);
        refresh(addon, signals);
      };
    },
    count: (signal, sender) => addon.countSignals(signalNumber(signal), SENDERS.indexOf(sender)),
    lastPid: (signal) => addon.lastSender(signalNumber(signal)),
    isSignalOnItsWay: () => addon.isSignalOnItsWay(),
  };
}
