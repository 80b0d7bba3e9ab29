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
  /** Who sent the last one. 0 for the kernel, or if that is unknown. */
  lastPid(signal: NodeJS.Signals): number;
  /** Whether another thread has taken a signal, and may not have counted it yet. */
  isSignalOnItsWay(): boolean;
}

/**
 * The key of a tree's hidden method. An outer kill may signal both us and our tree. The method tells
 * which members have had the signal that way, so that we do not send it to them again.
 */
export const ASKED_FROM_OUTSIDE = Symbol.for('proctable.askedFromOutside');

/** Our own row. `tpgid` is null if we have no terminal. */
type Self = { pid: number; pgid: number | null; sid: number | null; tpgid: number | null };

// Without `Senders`, a signal that comes again this soon is taken for an echo.
const ECHO_MS = 250;

/** Tells one listener who sent each signal that it hears from now on. */
export class Inbox {
  readonly #senders: Senders | null;
  readonly #now: () => number;
  readonly #heard = new Map<string, number>();
  readonly #actedAt = new Map<NodeJS.Signals, number>();

  constructor(senders: Senders | null, signals: readonly NodeJS.Signals[], now: () => number) {
    this.#senders = senders;
    this.#now = now;
    for (const signal of signals) {
      for (const it of SENDERS) {
        // A listener for Ctrl-C may have made this inbox. The parent's echo of that key may then be
        // counted already, with its event still to come.
        const mayBeUnheard = it === 'echo' ? 1 : 0;
        this.#heard.set(signal + it, Math.max(0, (senders?.count(signal, it) ?? 0) - mayBeUnheard));
      }
    }
  }

  /** Call this once for each event. A signal that was not counted is taken for a program's. */
  take(signal: NodeJS.Signals): Sender {
    if (!this.#senders) return this.#guess(signal);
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

  #guess(signal: NodeJS.Signals): Sender {
    if (this.#now() - (this.#actedAt.get(signal) ?? -Infinity) < ECHO_MS) return 'echo';
    const note = () => this.#actedAt.set(signal, this.#now());
    note();
    // Note it again once the listener has returned, or a slow one would make a queued echo look late.
    void Promise.resolve().then(note);
    return 'terminal';
  }
}

/**
 * Returns a function that gives our group if the terminal has sent `signal` to all of it since this
 * call, and else null. The kernel does not say whether a program's signal went to the whole group.
 * It is taken to be for us alone, as a member that nobody asks would end without its clean-up.
 * Without `senders`, each SIGINT and SIGQUIT in the foreground is taken for a key.
 */
export function watchTerminal(
  senders: Senders | null,
  signals: readonly NodeJS.Signals[],
  readSelf: () => Self | undefined,
): (signal: NodeJS.Signals) => number | null {
  const before = new Map(signals.map((it) => [it, senders?.count(it, 'terminal') ?? 0]));
  const hadTerminal = typeof readSelf()?.tpgid === 'number';
  return (signal) => {
    const self = readSelf();
    if (!self) return null;
    const isFromTerminal = senders
      ? senders.count(signal, 'terminal') > (before.get(signal) ?? 0)
      : (signal === 'SIGINT' || signal === 'SIGQUIT') && self.tpgid === self.pgid;
    if (signal !== 'SIGHUP') return isFromTerminal ? self.pgid : null;
    // A terminal that closes signals only the session's leader. A shell passes that on to each of
    // its jobs, and the kernel does to the foreground group when the leader exits.
    const hasClosed = isFromTerminal || (hadTerminal && self.tpgid === null);
    return hasClosed && self.sid !== self.pid ? self.pgid : null;
  };
}
