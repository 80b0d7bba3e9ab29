import { checkOptions } from '../core/checks.js';
import type { Column } from '../core/columns.js';
import { ASYNC_DISPOSE } from '../core/dispose.js';
import { ProcessTableError } from '../core/errors.js';
import { ASKED_FROM_OUTSIDE } from '../core/interrupts.js';
import type { KillReport } from '../core/report.js';
import type { ProcessRow, RowWith } from '../core/rows.js';
import { checkSignal, type Signal } from '../core/signals.js';
import { checkWaitOptions, type WaitOptions } from '../identity/wait.js';
import { KILL_STEPS } from '../kill/kill-tree.js';
import { type KillOptions, killChecks } from '../kill/options.js';
import { UNSHARED } from '../members/membership.js';
import { readInBackground, readNow } from '../system/reads.js';
import { runSync, type Steps } from '../system/steps.js';
import { checkColumns } from '../table/row-options.js';
import { BY_CALLER, type Life } from './life.js';
import { type Measure, readColumns, rowsOf } from './meter.js';
import { ownTurn } from './own-turn.js';
import type { ProcessTree, TreeUsage } from './process-tree.js';
import { signalMembers } from './signal-members.js';

const MOST_UNSETTLED_LOOKS = 8;

function toUsage({ processes, cpuTimeMs, footprintBytes, withheld }: Measure): TreeUsage {
  const nulls = Object.fromEntries(withheld.map((name) => [name, null]));
  return { processes, cpuTimeMs, footprintBytes, ...nulls };
}

/** The tree object that the user gets. It has only the public methods, and `Life` does the work. */
export class OwnedTree implements ProcessTree {
  declare readonly root: ProcessRow | null;
  readonly #life: Life;

  constructor(life: Life) {
    this.#life = life;
    Object.defineProperty(this, 'root', { get: life.source.root, enumerable: true });
  }

  members<C extends Column = never>(options?: { include?: readonly C[] }): RowWith<C>[] {
    const { include = [] } = checkOptions<{ include: Column[] }>(options, {
      include: checkColumns,
    });
    const rows = this.#life.members();
    if (include.length === 0) return rows as RowWith<C>[];
    const pids = rows.map(({ pid }) => pid);
    const read = readNow(this.#life.system, readColumns(pids, include));
    return rowsOf(rows, read).filter((row) => !row.zombie);
  }

  sendSignal(signal: Signal = 'SIGTERM'): ProcessRow[] {
    const life = this.#life;
    const checked = checkSignal(signal, 'signal', life.system.platform);
    life.lookAndRing(UNSHARED);
    if (!life.membership || life.state !== 'following') return [];
    return signalMembers(life.membership, checked, {
      live: () => life.awaited(),
      lookAgain: () => life.lookAndRing(UNSHARED),
    });
  }

  usage(): TreeUsage {
    return toUsage(readNow(this.#life.system, this.#life.measure()));
  }

  async usageAsync(): Promise<TreeUsage> {
    const { system } = this.#life;
    const askedAt = system.now();
    // The look blocks the main thread, and a monitor may ask all its trees at once. So each call
    // gets a turn of the event loop to itself.
    await ownTurn(system);
    return toUsage(await readInBackground(system, this.#life.measure(askedAt)));
  }

  async kill(options?: KillOptions): Promise<KillReport> {
    return this.#life.killFor({ cause: BY_CALLER, options: this.#check(options) });
  }

  killSync(options?: KillOptions): KillReport {
    return runSync(this.#life.system, this[KILL_STEPS](options));
  }

  [KILL_STEPS](options?: KillOptions): Steps<KillReport> {
    return this.#life.blockingKill(this.#check(options));
  }

  [ASKED_FROM_OUTSIDE](signal: Signal): (row: ProcessRow) => boolean {
    return this.#life.askedFromOutside(signal);
  }

  async wait(options?: WaitOptions): Promise<void> {
    await this.#life.wait(checkWaitOptions(options).signal);
  }

  release(): void {
    this.#life.container?.withdraw();
    this.#life.end('released');
  }

  toJSON(): ProcessRow[] {
    const life = this.#life;
    // A saved list cannot be corrected later, so look until a pass settles and can have missed
    // nobody.
    for (let looks = 0; looks < MOST_UNSETTLED_LOOKS; looks++) {
      life.lookAndRing(UNSHARED);
      const membership = life.state === 'following' ? life.membership : undefined;
      if (membership?.look.reading.settled ?? true) return life.rowsOf(membership?.worthSaving());
    }
    throw new ProcessTableError('EAGAIN: processes are forking faster than they can be read', {
      code: 'EAGAIN',
    });
  }

  declare [Symbol.asyncDispose]: () => Promise<void>;

  async [ASYNC_DISPOSE](): Promise<void> {
    await this.kill();
  }

  #check(options: unknown): KillOptions {
    return checkOptions(options, killChecks(this.#life.system.platform));
  }
}
