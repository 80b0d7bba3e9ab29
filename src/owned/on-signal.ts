// `killOnSignal`. One listener for each signal serves all trees, and is there only while needed.
import { Inbox } from '../core/interrupts.js';
import type { ProcessRow } from '../core/rows.js';
import type { System } from '../system/system.js';
import type { Life } from './life.js';
import { isOurs, OUR_LISTENER, programListensTo, watchOwnTerminal } from './terminal.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
// A signal that is raised for signal-exit needs a turn of the event loop to be heard.
const RAISE_MS = 100;

let vigil: Vigil | undefined;

/**
 * The signal listeners and their state. It exists from the first tree until no tree is left, or
 * until we die of a signal.
 */
class Vigil {
  readonly #system: System;
  readonly #inbox: Inbox;
  readonly #stopTracing: (() => void) | undefined;
  readonly #listener = Object.assign((signal: NodeJS.Signals) => this.#hear(signal), {
    [OUR_LISTENER]: true,
  });
  /** The trees that no signal has reached yet, and what the terminal has done since each began. */
  readonly #waiting = new Map<Life, ReturnType<typeof watchOwnTerminal>>();
  /** The kills under way, and the way to force each. */
  readonly #ending = new Set<AbortController>();
  #hasEndedLateTrees = false;
  #ctrlCCount = 0;
  /**
   * The signal that we are to die of once the kills have ended, and the listeners of every copy of
   * the package that heard it.
   */
  #fatal: { signal: NodeJS.Signals; heardBy: unknown[] } | undefined;

  constructor(system: System) {
    this.#system = system;
    this.#inbox = new Inbox(system.senders(), SIGNALS, () => system.now());
    // First, so that a listener of the program's that runs only once is still there to be counted.
    for (const signal of SIGNALS) process.prependListener(signal, this.#listener);
    this.#stopTracing = system.senders()?.trace(SIGNALS);
  }

  add(tree: Life): void {
    const { system } = tree;
    this.#watch(tree);
    tree.atEnd(() => {
      // One Ctrl-C reaches both the tree and us, and Node may report the tree's end first. If we
      // removed our listener at once, Node would drop the signal. It delivers signals between turns
      // of its loop, so wait two turns.
      const afterTurn = (then: () => void): unknown => system.setTimer(0, then, true);
      if (this.#waiting.delete(tree)) afterTurn(() => afterTurn(() => this.#settle()));
    });
  }

  #watch(tree: Life): void {
    this.#waiting.set(tree, watchOwnTerminal(tree.system, SIGNALS));
  }

  #hear(signal: NodeJS.Signals): void {
    const sender = this.#inbox.take(signal);
    if (sender === 'echo') return;
    // Only a second Ctrl-C at the terminal forces. A repeated signal does not: timeout(1), for one,
    // sends each twice.
    if (signal === 'SIGINT' && sender === 'terminal' && ++this.#ctrlCCount > 1) {
      for (const force of this.#ending) force.abort();
    }
    if (this.#fatal) return; // `#settle` ends the trees that began after the fatal signal
    if (!programListensTo(signal)) {
      this.#fatal = { signal, heardBy: process.listeners(signal).filter(isOurs) };
    }
    for (const tree of [...this.#waiting.keys()]) this.#end(tree, signal);
    this.#settle();
  }

  #end(tree: Life, signal: NodeJS.Signals, force = new AbortController()): void {
    const group = this.#waiting.get(tree)?.(signal) ?? null;
    const hasHadIt = tree.askedFromOutside(signal);
    // On Windows SIGINT and SIGHUP are console events, which every process on our console has had
    // too.
    const onConsole = signal === 'SIGTERM' ? [] : tree.system.consolePids();
    // A process that ignores the signal, as a shell's background jobs do SIGINT, has not been
    // asked.
    const wasAsked = (row: ProcessRow): boolean =>
      ((group !== null && row.pgid === group) || onConsole.includes(row.pid) || hasHadIt(row)) &&
      !tree.system.ignoresSignal(row.pid, signal);
    this.#waiting.delete(tree);
    this.#ending.add(force);
    const { force: callersForce } = tree.defaults;
    if (callersForce) tree.whenAborted(callersForce, () => force.abort());
    const options = { force: force.signal };
    tree.inBackground(async () => {
      try {
        await tree.killFor({ cause: { reason: 'kill' }, options, wasAsked });
      } catch (error) {
        // We are about to die, so no caller will see this rejection.
        const message = `proctable: could not kill a tree: ${String(error)}\n`;
        if (this.#fatal) process.stderr.write(message);
        throw error;
      } finally {
        this.#ending.delete(force);
        // Under `includeRoot: false` the tree lives on, and may have new members by the next
        // signal.
        if (!this.#fatal && tree.state === 'following') this.#watch(tree);
        this.#settle();
      }
    });
  }

  /**
   * Ends the trees that began after the fatal signal, and returns whether to wait for them. Only
   * the first such batch gets a grace. A program that restarts whatever exits would always have
   * more, so the next batch is killed by force and not awaited.
   */
  #endLateTrees(): boolean {
    const hasTime = !this.#hasEndedLateTrees && this.#ctrlCCount < 2;
    this.#hasEndedLateTrees = true;
    for (const tree of [...this.#waiting.keys()]) {
      const force = new AbortController();
      if (!hasTime) force.abort();
      this.#end(tree, 'SIGTERM', force); // no terminal sends that
    }
    return hasTime && this.#ending.size > 0;
  }

  /** Once no kill is under way: stops listening if there is no more need, and dies if that is due. */
  #settle(): void {
    if (vigil !== this || this.#ending.size > 0) return;
    if (this.#fatal ? this.#endLateTrees() : this.#waiting.size > 0) return;
    const system = this.#system;
    // The signal that ended the trees may have gone to another of our threads, which has yet to run
    // its handler. Keep listening until it has.
    if (!this.#fatal && system.senders()?.isSignalOnItsWay()) {
      system.setTimer(1, () => this.#settle(), true);
      return;
    }
    const listenedTo = SIGNALS.filter((it) => process.listeners(it).includes(this.#listener));
    for (const signal of SIGNALS) process.off(signal, this.#listener);
    this.#stopTracing?.();
    vigil = undefined;
    const isUnheard = (it: NodeJS.Signals): boolean =>
      (this.#inbox.peek(it) ?? 'echo') !== 'echo' && !programListensTo(it);
    const signal = this.#fatal?.signal ?? listenedTo.find(isUnheard);
    // Another copy of the package may still be killing its trees, and will raise the signal itself.
    const heardBy = this.#fatal?.heardBy ?? [];
    if (!signal || process.listeners(signal).some((it) => heardBy.includes(it))) return;
    process.kill(process.pid, system.rules.hasPoliteSignal ? signal : 'SIGTERM');
    system.setTimer(RAISE_MS, () => {}, true);
  }
}

export function killOnSignal(tree: Life): void {
  vigil ??= new Vigil(tree.system);
  vigil.add(tree);
}
