import type { ChildProcess } from 'node:child_process';
import { constants } from 'node:os';
import { attempt } from '../../core/attempt.js';
import { type ExitStatus, endedBySignal, exitedWith } from '../../core/exit-status.js';
import type { KillReport } from '../../core/report.js';
import type { ProcessRow } from '../../core/rows.js';
import type { Signal } from '../../core/signals.js';
import type { Container } from '../container.js';
import { nextTick } from '../originals.js';
import { pollDelay } from '../steps.js';
import type { Handle, System } from '../system.js';
import type { Keeper } from './keeper.js';
import type { KeeperReport } from './keeper-protocol.js';
import type { KeptChild } from './kept-child.js';

// As much of it as Linux keeps.
const KEEPER_NAME = 'proctable-keepe';

/** Undefined if the process is gone. */
function withHandle<T>(system: System, row: ProcessRow, use: (handle: Handle) => T): T | undefined {
  const handle = system.open(row);
  try {
    return handle ? use(handle) : undefined;
  } finally {
    handle?.close();
  }
}

/** A command under a keeper. */
export class KeeperContainer implements Container {
  readonly child: KeptChild;
  readonly root: ProcessRow | null;
  hasExited = false;
  readonly #system: System;
  readonly #keeper: Keeper;
  /** The keeper as our child, or else its row: under `contain` it is the stand-in's child. */
  readonly #process: ChildProcess | undefined;
  readonly #keeperRow: ProcessRow | undefined;
  readonly #adoptsOrphans: boolean;
  readonly #busy = new Set<number>();
  #onSorted = (): void => {};
  readonly #sorted = new Promise<void>((resolve) => {
    this.#onSorted = resolve;
  });
  #state: 'keeping' | 'empty' | 'lost' = 'keeping';
  #cpuTimeMs: number | undefined;
  #onChange: (() => void) | undefined;

  /** `answer` says that the command has started. */
  constructor(
    system: System,
    keeper: Keeper,
    answer: KeeperReport,
    child: KeptChild,
    process?: ChildProcess,
  ) {
    const pid = answer.value;
    this.child = child;
    this.#system = system;
    this.#keeper = keeper;
    this.#process = process;
    this.#adoptsOrphans = answer.kind === 'contained';
    const pids = process || keeper.pid === undefined ? [pid] : [keeper.pid, pid];
    const { value: reading, failure } = attempt(() => system.read({ scope: 'pids', pids }));
    if (failure) {
      keeper.order('killAll');
      throw failure;
    }
    this.#keeperRow = reading.rows.find(
      (row) => row.pid === keeper.pid && row.name.startsWith(KEEPER_NAME),
    );
    // The keeper's children are members, so under `contain`, where we are only told its PID, a wrong
    // one would cost strangers their lives.
    if (!process && !this.#keeperRow) keeper.pid = undefined;
    // A stand-in's keeper does not wait long for us, and may have reaped the command already.
    this.root = reading.rows.find((row) => row.pid === pid && row.ppid === keeper.pid) ?? null;
    child.start({
      pid,
      signal: (signal) => this.#signalCommand(signal),
      keepAlive: (keeps) => keeper.keepAlive(keeps),
    });
    keeper.listen((report) => this.#hear(report));
  }

  get isLost(): boolean {
    return this.#state === 'lost';
  }

  get containment(): KillReport['containment'] {
    return this.#adoptsOrphans && !this.isLost ? 'kernel' : 'observed';
  }

  get keeperPid(): number | undefined {
    this.#keeper.catchUp();
    return this.#state === 'keeping' ? this.#keeper.pid : undefined;
  }

  begin(members: () => ProcessRow[], onChange: () => void): void {
    this.#onChange = onChange;
    // Until it is reaped, even a command that has exited vouches for its group.
    if (!this.#adoptsOrphans) members();
    this.#keeper.order('begin');
  }

  holds(): readonly ProcessRow[] {
    return [];
  }

  isEmpty(): boolean {
    this.#keeper.catchUp();
    this.#wake();
    return this.#state !== 'keeping';
  }

  killAll(): void {
    this.#keeper.order('killAll');
    this.#wake();
  }

  release(): void {
    if (this.#state === 'keeping') this.#keeper.order('release');
  }

  async busyLeftovers(): Promise<ReadonlySet<number>> {
    await this.#sorted;
    return this.#busy;
  }

  cpuTimeMs(): number | undefined {
    return this.#cpuTimeMs;
  }

  expectInterruption(): void {
    if (this.#state === 'keeping') this.#keeper.order('interrupted');
  }

  /**
   * Has the keeper look at the tree again, even if someone has stopped it. If we have changed user
   * and may not signal it, it still hears our orders, and of each exit.
   */
  #wake(): void {
    if (this.#state !== 'keeping') return;
    const row = this.#keeperRow;
    if (row) attempt(() => withHandle(this.#system, row, (handle) => handle.signal('SIGCONT')));
    else this.#process?.kill('SIGCONT');
  }

  #signalCommand(signal: Signal): boolean {
    if (this.hasExited) return false;
    const send = (handle: Handle) => (handle.hasExited() ? 'gone' : handle.signal(signal));
    const delivery = this.root ? withHandle(this.#system, this.root, send) : 'denied';
    if (delivery !== 'denied') return delivery === 'sent';
    const details = { errno: -constants.errno.EPERM, code: 'EPERM', syscall: 'kill' };
    throw Object.assign(new Error('kill EPERM'), details);
  }

  #hear(report: KeeperReport | null): void {
    if (report?.kind === 'exited') this.#onExit(exitedWith(report.value));
    else if (report?.kind === 'signalled') this.#onExit(endedBySignal(report.value));
    else if (report?.kind === 'busy') this.#busy.add(report.value);
    else if (report?.kind === 'sorted') this.#onSorted();
    else if (this.#state === 'keeping') this.#onEnd(report);
  }

  // Reports are also heard in the middle of a pass, where no listener may run.
  #onExit({ exitCode, signal }: ExitStatus): void {
    this.hasExited = true;
    this.#keeper.keepAlive(false);
    nextTick(() => this.child.exit(exitCode, signal));
  }

  #onEnd(lastWord: KeeperReport | null): void {
    this.#state = lastWord ? 'empty' : 'lost';
    if (lastWord) this.#cpuTimeMs = lastWord.value / 1000;
    this.#onSorted();
    // It is exiting, and the loop should last until it is reaped.
    this.#process?.ref();
    nextTick(() => this.#onChange?.());
    if (!this.hasExited) this.#pollForExit(this.#system.now());
  }

  /** The command's status has gone with the keeper, and the tree is about to be killed. */
  #pollForExit(since: number): void {
    const [system, root] = [this.#system, this.root];
    const isDead = !root || attempt(() => !withHandle(system, root, (it) => !it.hasExited())).value;
    if (isDead) this.#onExit({ exitCode: null, signal: 'SIGKILL' });
    else system.setTimer(pollDelay(system.now() - since), () => this.#pollForExit(since), true);
  }
}
