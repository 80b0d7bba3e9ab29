// What `run` does with the signals that it gets.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf } from '../core/errors.js';
import { type SpawnedTree, sendSignal, snapshot } from '../index.js';
import { complain } from './output/streams.js';
import { after } from './timer.js';

const isWindows = process.platform === 'win32';

// npm and timeout(1) pass on a signal that we have also had directly, and that is no second Ctrl-C.
const ECHO_MS = 250;

function readSelf() {
  return snapshot({ pids: [process.pid], include: ['tpgid'] }).get(process.pid);
}

/** On Windows Ctrl-C goes to all on the console, and no signal can be passed on. */
export function hasTerminal(): boolean {
  return isWindows || typeof readSelf()?.tpgid === 'number';
}

/** Signals the command's group as a terminal would, unless our terminal has just done so. */
function deliver(tree: SpawnedTree, signal: NodeJS.Signals): void {
  const members = tree.members();
  const pgid = members.find(({ startToken }) => startToken === tree.root?.startToken)?.pgid;
  // Node does not say who sent a signal. In the foreground these two are taken for keys.
  const isKey = signal === 'SIGINT' || signal === 'SIGQUIT';
  if (isKey && pgid === readSelf()?.tpgid) return;
  for (const row of members) if (row.pgid === pgid) attempt(() => sendSignal(row, signal));
}

/** A signal that cannot be passed on must not keep us from cleaning up. */
function attempt(send: () => unknown): void {
  try {
    send();
  } catch (error) {
    complain(messageOf(error));
  }
}

export class Relay {
  readonly #force = new AbortController();
  readonly #graceMs: number;
  /** When each signal was last passed on. */
  readonly #heardAt = new Map<NodeJS.Signals, number>();
  #tree: SpawnedTree | undefined;
  #stop = (): void => undefined;

  /** Listens from now on, so that no signal ends us between the spawn and `serve`. */
  constructor(graceMs: number) {
    this.#graceMs = graceMs;
    process.on('SIGTERM', () => this.#stop());
    for (const signal of ['SIGINT', 'SIGQUIT', 'SIGHUP'] as const) {
      process.on(signal, () => this.#interrupt(signal));
    }
    for (const signal of ['SIGUSR1', 'SIGUSR2'] as const) {
      process.on(signal, () => attempt(() => sendSignal(this.#tree?.root ?? {}, signal)));
    }
  }

  /** Aborted by a second Ctrl-C. */
  get force(): AbortSignal {
    return this.#force.signal;
  }

  /** Passes signals on to the tree, and resolves when it is time to kill it. */
  serve(tree: SpawnedTree): Promise<void> {
    this.#tree = tree;
    return new Promise((resolve) => {
      this.#stop = resolve;
    });
  }

  /** A shell abandons its script at Ctrl-C only if the program died of the signal. */
  async dieIfInterrupted(): Promise<void> {
    await nextTurn(); // the command's death may have been heard first
    if (isWindows || !this.#heardAt.has('SIGINT')) return;
    process.removeAllListeners('SIGINT');
    process.kill(process.pid, 'SIGINT');
  }

  #interrupt(signal: NodeJS.Signals): void {
    const [now, before] = [performance.now(), this.#heardAt.get(signal)];
    if (before !== undefined && now - before < ECHO_MS) return;
    if (signal === 'SIGINT' && before !== undefined) {
      this.#force.abort();
      this.#stop();
      return;
    }
    const tree = this.#tree;
    if (tree && !isWindows) attempt(() => deliver(tree, signal));
    // After the delivery, whose time would count against an echo that is already waiting.
    this.#heardAt.set(signal, performance.now());
    after(this.#graceMs, this.#stop);
  }
}
