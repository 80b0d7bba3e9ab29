// What `run` does with the signals that it gets.
// biome-ignore-all lint/style/noRestrictedImports: the public API does not say who sent a signal
import { setImmediate as nextTurn } from 'node:timers/promises';
import { ASKED_FROM_OUTSIDE, Inbox, watchTerminal } from '../core/interrupts.js';
import { type ProcessRow, type SpawnedTree, sendSignal, snapshot } from '../index.js';
import { loadAddon } from '../system/load.js';
import { nativeSenders } from '../system/senders.js';
import { messageOf } from './failure.js';
import { complain } from './output/streams.js';
import { after } from './timer.js';

const isWindows = process.platform === 'win32';
const INTERRUPTS = ['SIGINT', 'SIGQUIT', 'SIGHUP'] as const;

function readSelf() {
  return snapshot({ pids: [process.pid], include: ['tpgid'] }).get(process.pid);
}

/** On Windows Ctrl-C goes to all on the console, and no signal can be passed on. */
export function hasTerminal(): boolean {
  return isWindows || typeof readSelf()?.tpgid === 'number';
}

/** Signals the command's group as a terminal would, unless it is the one that ours has `reached`. */
function deliver(tree: SpawnedTree, signal: NodeJS.Signals, reached: number | null): void {
  const members = tree.members();
  const pgid = members.find(({ startToken }) => startToken === tree.root?.startToken)?.pgid;
  if (pgid === reached) return;
  const wasAsked: (row: ProcessRow) => boolean = Reflect.get(tree, ASKED_FROM_OUTSIDE).call(
    tree,
    signal,
  );
  const due = members.filter((row) => row.pgid === pgid && !wasAsked(row));
  for (const row of due) attempt(() => sendSignal(row, signal));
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
  readonly #inbox: Inbox;
  readonly #groupReachedBy: ReturnType<typeof watchTerminal>;
  readonly #heard = new Set<NodeJS.Signals>();
  #keys = 0;
  #tree: SpawnedTree | undefined;

  /** Listens from now on, so that no signal ends us between the spawn and `serve`. */
  constructor(graceMs: number) {
    this.#graceMs = graceMs;
    const senders = nativeSenders(loadAddon());
    this.#inbox = new Inbox(senders, INTERRUPTS, () => performance.now());
    this.#groupReachedBy = watchTerminal(senders, INTERRUPTS, readSelf);
    process.on('SIGTERM', () => this.#stop());
    for (const signal of INTERRUPTS) process.on(signal, () => this.#interrupt(signal));
    senders?.trace(INTERRUPTS);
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
    if (isWindows || !(this.#heard.has('SIGINT') || this.#inbox.peek('SIGINT'))) return;
    process.removeAllListeners('SIGINT');
    process.kill(process.pid, 'SIGINT');
  }

  #interrupt(signal: NodeJS.Signals): void {
    if (this.#inbox.take(signal) === 'terminal' && signal === 'SIGINT' && ++this.#keys > 1) {
      this.#force.abort();
      this.#stop();
    }
    // npm and timeout(1) pass on a signal that we have also had directly.
    if (this.#heard.has(signal)) return;
    this.#heard.add(signal);
    const tree = this.#tree;
    if (tree && !isWindows) attempt(() => deliver(tree, signal, this.#groupReachedBy(signal)));
    after(this.#graceMs, () => this.#stop());
  }

  #stop(): void {
    // The tree's result tells of a failure.
    this.#tree?.kill().catch(() => {});
  }
}
