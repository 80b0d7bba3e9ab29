import type { System } from '../system/system.js';

const lastTurns = new WeakMap<System, Promise<void>>();

/** Resolves for one caller in each turn of the event loop, in the order of the calls. */
export function ownTurn(system: System): Promise<void> {
  const nextTurn = (): Promise<void> => new Promise((resolve) => system.setTimer(0, resolve, true));
  const turn = lastTurns.get(system)?.then(nextTurn) ?? nextTurn();
  lastTurns.set(system, turn);
  return turn;
}
