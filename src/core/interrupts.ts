// What `killOnSignal` and `proctable run` both have to know of the signals that ask them to stop.

// npm and timeout(1) pass on a signal that we have also had directly, and that is no second Ctrl-C.
const ECHO_MS = 250;

/** Tells a signal that has been sent again from a mere echo of it. */
export class Echoes {
  readonly #passedOnAt = new Map<NodeJS.Signals, number>();

  classify(signal: NodeJS.Signals, now: number): 'first' | 'echo' | 'again' {
    const before = this.#passedOnAt.get(signal);
    if (before === undefined) return 'first';
    return now - before < ECHO_MS ? 'echo' : 'again';
  }

  /** To be called after acting on it, whose time would count against an echo that is waiting. */
  note(signal: NodeJS.Signals, now: number): void {
    this.#passedOnAt.set(signal, now);
  }
}

/** Node does not say who sent a signal. In the terminal's foreground these are taken for keys. */
export function isKey(signal: NodeJS.Signals): boolean {
  return signal === 'SIGINT' || signal === 'SIGQUIT';
}
