import type { ChildProcess } from 'node:child_process';
import { abortError, ProcessTreeKillError } from '../core/errors.js';
import type { KillReport } from '../core/report.js';
import { Membership } from '../kill/membership.js';
import { type KillOptions, planKill } from '../kill/options.js';
import type { WaitOptions } from '../kill/wait.js';
import type { System } from '../system/system.js';
import type { Enclosure } from './enclosure.js';
import { DEFAULT_POLL_MS } from './follower.js';
import type { TreeOptions } from './spawn-options.js';
import { TrackedTree } from './tracked-tree.js';
import { unlessUnreadable } from './unreadable.js';

const LOST =
  'EUNVERIFIED: the keeper died, so the tree may have members that were never seen. ' +
  'Those that were known are dead';

function collect(system: System, enclosure: Enclosure, defaults: KillOptions): Membership {
  const { root, hasExited, containment } = enclosure;
  // A dead command's number may be a stranger's group by now, and a subreaper has no need of it.
  const isNamed = root && !(hasExited && containment === 'kernel');
  return new Membership(system, isNamed ? [{ pid: root.pid, token: root.startToken }] : [], {
    ...planKill(defaults),
    reach: 'tree',
    watch: true,
    container: enclosure,
  });
}

/** What `spawnTree` returns. Where the kernel holds the tree, nothing is read until it is asked. */
export class EnclosedTree extends TrackedTree {
  readonly child: ChildProcess;
  readonly #enclosure: Enclosure;
  #kills = 0;
  /** Whether a kill has ended the command, and so has decided what is to be left over. */
  #wasKilled = false;

  constructor(system: System, enclosure: Enclosure, options: TreeOptions) {
    const { signal, timeout = 0, leftovers = 'kill', ...defaults } = options;
    super({
      system,
      root: enclosure.root,
      container: enclosure,
      collect: () => collect(system, enclosure, defaults),
      defaults,
      pollMs: enclosure.containment === 'kernel' ? Number.POSITIVE_INFINITY : DEFAULT_POLL_MS,
    });
    this.child = enclosure.child;
    this.#enclosure = enclosure;
    this.atEnd(() => enclosure.release());
    if (this.child.pid === undefined) return;

    try {
      enclosure.begin({ members: () => this.members(), onChange: () => this.#onChange() });
    } catch (error) {
      enclosure.killAll();
      throw error;
    }
    this.child.once('exit', () => this.#onCommandExit(leftovers));
    if (signal) this.whenAborted(signal, () => this.#interrupt(abortError(signal)));
    if (timeout > 0) this.#interruptAt(system, system.now() + timeout);
  }

  override async kill(options?: KillOptions): Promise<KillReport> {
    this.#kills++;
    try {
      return this.#vouchFor(await super.kill(options));
    } finally {
      this.#kills--;
      this.#wasKilled ||= this.hasRootExited();
    }
  }

  override killSync(options?: KillOptions): KillReport {
    try {
      return this.#vouchFor(super.killSync(options));
    } finally {
      this.#wasKilled ||= this.hasRootExited();
    }
  }

  override async wait(options?: WaitOptions): Promise<void> {
    await super.wait(options);
    // The known members may all have died before the loss was heard of. That proves nothing.
    if (this.#enclosure.isLost) await this.kill();
  }

  #vouchFor(report: KillReport): KillReport {
    if (!this.#enclosure.isLost || this.state === 'released') return report;
    throw new ProcessTreeKillError(LOST, { code: 'EUNVERIFIED', pid: this.child.pid, report });
  }

  #onChange(): void {
    if (this.#enclosure.isLost) this.killUnasked();
    else unlessUnreadable(() => this.members());
    this.ring();
  }

  #onCommandExit(leftovers: 'kill' | 'wait'): void {
    if (this.state !== 'following' || this.#kills > 0 || this.#wasKilled) return;
    if (leftovers === 'kill') this.killUnasked();
    // So that they are known, should the keeper die.
    else unlessUnreadable(() => this.members());
  }

  /** Kills the tree, and leaves `child` as `spawn` does after an abort or a time-out. */
  #interrupt(error?: Error): void {
    const wasRunning = !this.#enclosure.hasExited;
    this.killUnasked();
    if (!wasRunning) return;
    Object.assign(this.child, { killed: true });
    if (error) this.child.emit('error', error);
  }

  #interruptAt(system: System, deadline: number): void {
    // A timer may fire early.
    const onTimer = (): void =>
      system.now() < deadline ? this.#interruptAt(system, deadline) : this.#interrupt();
    this.atEnd(system.setTimer(deadline - system.now(), onTimer, false));
  }
}
