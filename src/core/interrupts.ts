// What `killOnSignal` and `proctable run` both have to know of the signals that ask them to stop.

/** An echo is a key that our parent has had too, and has passed on, as npm does. */
export const SENDERS = ['terminal', 'program', 'echo'] as const;
export type Sender = (typeof SENDERS)[number];

/** What the kernel says of the signals that this process gets. */
export interface Senders {
  /** Counts these whenever they have a listener, until the function that it returns is called. */
  trace(signals: readonly NodeJS.Signals[]): () => void;
  /** A signal is counted before its listeners are called. */
  count(signal: NodeJS.Signals, sender: Sender): number;
  /** Whether another thread has taken a signal, and may not have counted it yet. */
  isSignalOnItsWay(): boolean;
}

/** Our own row. `tpgid` is null if we have no terminal. */
type Self = { pid: number; pgid: number | null; sid: number | null; tpgid: number | null };

/** Tells one listener who sent each signal that it hears from now on. */
export class Inbox {
  readonly #senders: Senders | null;
  readonly #heard = new Map<string, number>();

  /** Without `senders`, as on Windows, only the console can send a signal that is heard. */
  constructor(senders: Senders | null, signals: readonly NodeJS.Signals[]) {
    this.#senders = senders;
    for (const signal of signals) {
      for (const it of SENDERS) this.#heard.set(signal + it, senders?.count(signal, it) ?? 0);
    }
  }

  /** To be called once each time that the listener is. What was not counted is no key. */
  take(signal: NodeJS.Signals): Sender {
    if (!this.#senders) return 'terminal';
    const sender = this.peek(signal);
    if (sender) this.#heard.set(signal + sender, (this.#heard.get(signal + sender) ?? 0) + 1);
    return sender ?? 'program';
  }

  /** The sender of a signal that has arrived, and that the listener has yet to hear. */
  peek(signal: NodeJS.Signals): Sender | undefined {
    return SENDERS.find(
      (it) => (this.#senders?.count(signal, it) ?? 0) > (this.#heard.get(signal + it) ?? 0),
    );
  }
}

/**
 * Returns a function that gives our group if the terminal has sent `signal` to all of it since this
 * call, and else null. The kernel does not say whether a program's signal went to the whole group.
 * It is taken to be for us alone, as a member that nobody asks would end without its clean-up.
 */
export function watchTerminal(
  senders: Senders | null,
  signals: readonly NodeJS.Signals[],
  readSelf: () => Self | undefined,
): (signal: NodeJS.Signals) => number | null {
  const since = new Inbox(senders, signals);
  const hadTerminal = typeof readSelf()?.tpgid === 'number';
  return (signal) => {
    const self = readSelf();
    if (!self) return null;
    const isFromTerminal = since.peek(signal) === 'terminal';
    if (signal !== 'SIGHUP') return isFromTerminal ? self.pgid : null;
    // A terminal that closes signals only the session's leader. A shell passes that on to each of
    // its jobs, and the kernel does to the foreground group when the leader exits.
    const hasClosed = isFromTerminal || (hadTerminal && self.tpgid === null);
    return hasClosed && self.sid !== self.pid ? self.pgid : null;
  };
}
