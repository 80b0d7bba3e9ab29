// What the owner's terminal has done to the tree, as far as the owner can tell.
import { attempt } from '../core/attempt.js';
import { watchTerminal } from '../core/interrupts.js';
import type { Container } from '../system/container.js';
import { readNow } from '../system/reads.js';
import type { System } from '../system/system.js';
import { readColumns } from './meter.js';
import { atProcessExit } from './on-exit.js';

/** Marks our signal listeners, for this copy of the package and any other. */
export const OUR_LISTENER = Symbol.for('proctable.killOnSignal');

export const isOurs = (listener: object): boolean => Object.hasOwn(listener, OUR_LISTENER);

/**
 * Whether the program has taken charge of a signal. The listeners of signal-exit, which execa uses,
 * do not count: like ours, they raise the signal again unless they see another listener.
 */
export function programListensTo(signal: NodeJS.Signals): boolean {
  const emitters: ({ count?: number } | undefined)[] = [
    Reflect.get(globalThis, Symbol.for('signal-exit emitter')), // from version 4
    Reflect.get(process, '__signal_exit_emitter__'),
  ];
  const signalExits = emitters.reduce((sum, emitter) => sum + Number(emitter?.count ?? 0), 0);
  return process.listeners(signal).filter((it) => !isOurs(it)).length > signalExits;
}

export function watchOwnTerminal(
  system: System,
  signals: readonly NodeJS.Signals[],
): ReturnType<typeof watchTerminal> {
  const readSelf = () =>
    attempt(() => readNow(system, readColumns([system.pid], ['tpgid'])).get(system.pid)).value;
  return watchTerminal(system.senders(), signals, readSelf);
}

/**
 * Tells the container at the owner's exit whether that exit answers a Ctrl-C, which the tree has
 * had too. A keeper can at best see that its owner died of SIGINT, and not that a listener called
 * `process.exit()`. Returns a function that cancels this.
 */
export function announceExit(system: System, container: Container): () => void {
  const senders = system.senders();
  const stopTracing = senders?.trace(['SIGINT']);
  const keysBefore = senders?.count('SIGINT', 'terminal') ?? 0;
  // Where a signal's sender cannot be learnt, any exit of a foreground program that listens for
  // SIGINT may be an answer to Ctrl-C.
  const hadListener = !senders && programListensTo('SIGINT');
  const mayBeAnswer = (): boolean =>
    senders
      ? senders.count('SIGINT', 'terminal') > keysBefore
      : (hadListener || programListensTo('SIGINT')) && !!watchOwnTerminal(system, [])('SIGINT');
  const takeBack = atProcessExit(() => {
    container.expectExit?.(mayBeAnswer());
    return undefined;
  });
  return () => {
    stopTracing?.();
    takeBack();
  };
}
