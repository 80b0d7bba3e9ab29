// What `run` does with the signals that it gets.
import { setImmediate as nextTurn } from 'node:timers/promises';
// biome-ignore lint/style/noRestrictedImports: `killOnSignal` and `run` must read signals alike
import { Echoes, isKey } from '../core/interrupts.js';
import { type SpawnedTree, sendSignal, snapshot } from '../index.js';
import { messageOf } from './failure.js';
import { complain } from './output/streams.js';
import { after } from './timer.js';

const isWindows = process.platform === 'win32';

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
  if (isKey(signal) && pgid === readSelf()?.tpgid) return;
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
  readonly #echoes = new Echoes();
  #tree: SpawnedTree | undefined;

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

  /** Passes signals on to the tree from now on, and kills it when it is time to. */
  serve(tree: SpawnedTree): void {
    this.#tree = tree;
  }

  /** A shell abandons its script at Ctrl-C only if the program died of the signal. */
  async dieIfInterrupted(): Promise<void> {
    await nextTurn(); // the command's death may have been heard first
    if (isWindows || this.#echoes.classify('SIGINT', performance.now()) === 'first') return;
    process.removeAllListeners('SIGINT');
    process.kill(process.pid, 'SIGINT');
  }

  #interrupt(signal: NodeJS.Signals): void {
    const kind = this.#echoes.classify(signal, performance.now());
    if (kind === 'echo') return;
    if (signal === 'SIGINT' && kind === 'again') {
      this.#force.abort();
      this.#stop();
      return;
    }
    const tree = this.#tree;
    if (tree && !isWindows) attempt(() => deliver(tree, signal));
    this.#echoes.note(signal, performance.now());
    after(this.#graceMs, () => this.#stop());
  }

  #stop(): void {
    // The tree's result tells of a failure.
    this.#tree?.kill().catch(() => {});
  }
}
