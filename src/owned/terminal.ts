// What the owner's terminal has done to the tree, as far as the owner can tell.
import { attempt } from '../core/attempt.js';
import { isKey } from '../core/interrupts.js';
import { fieldOf } from '../core/own.js';
import type { Container } from '../system/container.js';
import type { System } from '../system/system.js';
import { readRows } from './meter.js';

/** Marks our signal listeners, for this copy of the package and any other. */
export const OUR_LISTENER = Symbol.for('proctable.killOnSignal');

/** Our group, and the terminal's foreground group, which is null if we have no terminal. */
function readGroups(system: System): { own: number | null; foreground: number | null } {
  const self = attempt(() => readRows(system, [system.pid], ['tpgid']).get(system.pid)).value;
  return { own: self?.pgid ?? null, foreground: self?.tpgid ?? null };
}

export function hasTerminal(system: System): boolean {
  return readGroups(system).foreground !== null;
}

/** Our group, if the terminal seems to have sent `signal` to all of it: by a key, or by closing. */
export function groupReachedBy(
  system: System,
  signal: NodeJS.Signals,
  hadTerminal: boolean,
): number | null {
  const { own, foreground } = readGroups(system);
  const hasClosed = signal === 'SIGHUP' && hadTerminal && foreground === null;
  return hasClosed || (isKey(signal) && foreground === own) ? own : null;
}

/**
 * Whether the program has taken charge of a signal. The listeners of signal-exit, which execa uses,
 * do not count: like ours, they raise the signal again unless they see another listener.
 */
export function programListensTo(signal: NodeJS.Signals): boolean {
  const signalExits = [
    fieldOf(globalThis, Symbol.for('signal-exit emitter')), // from version 4
    fieldOf(process, '__signal_exit_emitter__'),
  ].reduce<number>((count, emitter) => count + Number(fieldOf(Object(emitter), 'count') ?? 0), 0);
  const others = process.listeners(signal).filter((it) => !Object.hasOwn(it, OUR_LISTENER));
  return others.length > signalExits;
}

/** Each container, and whether the program listened to SIGINT when it started. */
const exposed = new Map<Container, { system: System; hadListener: boolean }>();

function warnKeepers(): void {
  const hasListener = programListensTo('SIGINT');
  for (const [container, { system, hadListener }] of exposed) {
    const mayBeAnswer = (hasListener || hadListener) && groupReachedBy(system, 'SIGINT', true);
    if (mayBeAnswer) container.expectInterruption?.();
  }
}

/**
 * A keeper can see that its owner died of Ctrl-C, but not that a listener answered it with
 * `process.exit()`. So an exit that may be such an answer is announced. Returns a way to end that.
 */
export function announceInterruptedExit(system: System, container: Container): () => void {
  if (exposed.size === 0) process.on('exit', warnKeepers);
  exposed.set(container, { system, hadListener: programListensTo('SIGINT') });
  return () => {
    if (exposed.delete(container) && exposed.size === 0) process.off('exit', warnKeepers);
  };
}
