// What `run` does with the signals that it gets.
// biome-ignore-all lint/style/noRestrictedImports: the public API does not say who sent a signal
import { ASKED_FROM_OUTSIDE, Inbox, type Senders, watchTerminal } from '../core/interrupts.js';
import { callerAndAncestors } from '../find/caller.js';
import { type ProcessRow, type SpawnedTree, sendSignal, snapshot } from '../index.js';
import { currentSystem } from '../system/current.js';
import { loadAddon } from '../system/load.js';
import { nativeSenders } from '../system/senders.js';
import { messageOf } from './failure.js';
import { complain } from './output/streams.js';
import { after } from './timer.js';

const isWindows = process.platform === 'win32';
const FROM_TERMINALS = ['SIGINT', 'SIGQUIT', 'SIGHUP'] as const;

// Some terminals send the shell SIGHUP before they close. The shell passes it on to its jobs and
// exits, and only then is the terminal gone. It may sleep this long on the way, as in an EXIT trap.
const SHELL_EXIT_MS = 1000;

function readSelf() {
  return snapshot({ pids: [process.pid], include: ['tpgid'] }).get(process.pid);
}

/** On Windows Ctrl-C goes to all on the console, and no signal can be passed on. */
export function hasTerminal(): boolean {
  return isWindows || typeof readSelf()?.tpgid === 'number';
}

/** macOS leaves a closed terminal with the session's leader, who can only assume the worst. */
function hasLostTerminal(): boolean {
  return !hasTerminal() || (process.platform === 'darwin' && readSelf()?.sid === process.pid);
}

/** Ourselves and our ancestors, less the 0 that stands for the parent of init. */
function readLine(): number[] {
  return [...callerAndAncestors(currentSystem())].filter((pid) => pid > 0);
}

function isAnyOtherBusy(pids: readonly number[]): boolean {
  return [...snapshot({ pids, include: ['state'] })].some(
    ({ pid, state }) => pid !== process.pid && (state === 'running' || state === 'waiting'),
  );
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
  readonly #senders: Senders | null = nativeSenders(loadAddon());
  readonly #inbox = new Inbox(this.#senders, FROM_TERMINALS, () => performance.now());
  readonly #groupReachedBy = watchTerminal(this.#senders, FROM_TERMINALS, readSelf);
  /** Who may tell us that the terminal has closed. Read now, as a shell exits once it has. */
  readonly #ancestors = !isWindows && hasTerminal() ? readLine() : null;
  /** The signals that have started the grace. */
  readonly #ending = new Set<NodeJS.Signals>();
  #keys = 0;
  #tree: SpawnedTree | undefined;

  /** Listens from now on, so that no signal ends us between the spawn and `serve`. */
  constructor(graceMs: number) {
    this.#graceMs = graceMs;
    process.on('SIGTERM', () => this.#stop('SIGTERM'));
    process.on('SIGINT', () => this.#onInterrupt());
    process.on('SIGQUIT', () => this.#onQuit());
    process.on('SIGHUP', () => this.#onHangUp());
    this.#senders?.trace(FROM_TERMINALS);
    for (const signal of ['SIGUSR1', 'SIGUSR2'] as const) {
      process.on(signal, () => this.#sendToCommand(signal));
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

  #onInterrupt(): void {
    if (this.#inbox.take('SIGINT') === 'terminal' && ++this.#keys > 1) {
      this.#force.abort();
      this.#stop();
    }
    this.#endWith('SIGINT');
  }

  /** It ends nothing by itself: Java, for one, prints its threads and goes on. */
  #onQuit(): void {
    const sender = this.#inbox.take('SIGQUIT');
    if (sender === 'terminal' && this.#groupReachedBy('SIGQUIT') !== null) {
      this.#sendToGroup('SIGQUIT');
    } else if (sender !== 'echo') {
      this.#sendToCommand('SIGQUIT');
    }
  }

  /** It means that the terminal has closed, or else it is the command's, which may reload. */
  #onHangUp(): void {
    const sender = this.#senders?.lastPid('SIGHUP');
    const mayHaveClosed = this.#ancestors !== null && (!sender || this.#ancestors.includes(sender));
    if (isWindows || (mayHaveClosed && hasLostTerminal())) {
      this.#endWith('SIGHUP');
      return;
    }
    this.#sendToCommand('SIGHUP');
    if (mayHaveClosed) this.#awaitClosing(this.#ancestors, Math.max(this.#graceMs, SHELL_EXIT_MS));
  }

  /** Kills the tree if the terminal goes within `ms`, or before our ancestors have come to rest. */
  #awaitClosing(ancestors: readonly number[], ms: number): void {
    after(ms, () =>
      attempt(() => {
        // Read first, since a shell that exits after the look at the terminal is busy no longer.
        const mayBeExiting = isAnyOtherBusy(ancestors);
        if (hasLostTerminal()) this.#stop();
        else if (mayBeExiting) this.#awaitClosing(ancestors, SHELL_EXIT_MS);
      }),
    );
  }

  /** Passes the signal on, and kills the tree after the grace. */
  #endWith(signal: NodeJS.Signals): void {
    // npm and timeout(1) pass on a signal that we have also had directly.
    if (this.#ending.has(signal)) return;
    this.#ending.add(signal);
    this.#sendToGroup(signal);
    after(this.#graceMs, () => this.#stop());
  }

  #sendToCommand(signal: NodeJS.Signals): void {
    attempt(() => sendSignal(this.#tree?.root ?? {}, signal));
  }

  #sendToGroup(signal: NodeJS.Signals): void {
    const tree = this.#tree;
    if (tree && !isWindows) attempt(() => deliver(tree, signal, this.#groupReachedBy(signal)));
  }

  /** Without `killSignal` it begins with that of `--signal`. */
  #stop(killSignal?: NodeJS.Signals): void {
    // The tree's result tells of a failure.
    this.#tree?.kill({ killSignal }).catch(() => {});
  }
}
