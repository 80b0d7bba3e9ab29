// The tree of a command that runs in a container, whose fate is tied to the command's.
import { errorMonitor } from 'node:events';
import { attempt } from '../core/attempt.js';
import { abortError } from '../core/errors.js';
import type { ExitStatus } from '../core/exit-status.js';
import { checkTargets } from '../core/target.js';
import { planKill } from '../kill/options.js';
import { DEFAULT_POLL_MS } from '../members/follower.js';
import { Membership } from '../members/membership.js';
import { treeReach } from '../members/reach.js';
import type { Container, Offer, OrphanPlan } from '../system/container.js';
import type { System } from '../system/system.js';
import type { Cause } from './kill-log.js';
import { DEFAULT_LINGER_MS, endLeftovers } from './leftovers.js';
import { hasLimits, watchLimits } from './limits.js';
import { killOnSignal } from './on-signal.js';
import { killOptionsIn } from './own-options.js';
import type { TreeResult } from './process-tree.js';
import type { ContainOptions } from './spawn-options.js';
import { announceInterruptedExit } from './terminal.js';
import { OwnedTree } from './tree.js';

const ignore = (): void => {};

/** A command and its tree. Where the kernel holds the tree, nothing is read until someone asks. */
export class ContainedCommand {
  readonly tree: OwnedTree;
  /** How the container is to kill the tree if we die. */
  readonly plan: OrphanPlan;
  readonly #options: ContainOptions;
  /** Called once the command has started, or is known not to. */
  #onStart = ignore;
  readonly #started = new Promise<void>((resolve) => {
    this.#onStart = resolve;
  });
  #ended: Promise<ExitStatus> | undefined;
  #isResultWanted = false;

  /** With an `offer`, the tree waits for another library to spawn the command. */
  constructor(system: System, options: ContainOptions, offer?: () => Offer) {
    const { leftovers = 'kill', lingerMs = DEFAULT_LINGER_MS, limits, pollMs } = options;
    const defaults = killOptionsIn(options, system.platform);
    this.#options = options;
    this.plan = { ...planKill(defaults), lingerMs: leftovers === 'kill' ? lingerMs : 0 };
    this.tree = new OwnedTree({
      system,
      defaults,
      offer,
      root: () => this.tree.container?.root ?? null,
      collect: () => this.#collect(),
      pollMs: () =>
        this.tree.container?.containment === 'kernel' && !hasLimits(limits)
          ? Number.POSITIVE_INFINITY
          : (pollMs ?? DEFAULT_POLL_MS),
    });
  }

  /** Takes charge of the container, whether its command has started or failed to. */
  start(container: Container): void {
    const { child } = container;
    this.tree.enter(container);
    this.#ended = new Promise((resolve, reject) => {
      child.once('exit', (exitCode, signal) => resolve({ exitCode, signal }));
      // Unlike a listener, this leaves an error that nobody listens to as fatal as it is for `spawn`.
      if (child.pid === undefined) child.once(errorMonitor as never, reject);
    });
    this.#ended.catch(ignore);
    this.#onStart();
    if (child.pid === undefined) return;
    child.once('exit', () => this.#onExit(container));
    try {
      container.begin(
        () => this.tree.members(),
        () => this.tree.onContainerChange(),
      );
      this.#enforceOptions(container);
    } catch (error) {
      container.killAll();
      this.tree.release();
      throw error;
    }
  }

  async result(): Promise<TreeResult> {
    const { tree } = this;
    if (!this.#isResultWanted) tree.container?.child.on('error', ignore);
    this.#isResultWanted = true;
    tree.catchUp();
    await this.#started;
    // Before the status, which never comes if a kill has failed to end the command.
    await tree.waitUnlessKillFails();
    const status = await this.#ended;
    // Without `includeRoot` the first wait did not include the command.
    await tree.waitUnlessKillFails();
    const { cause = { reason: 'exit' }, report } = tree.log;
    const { exitCode = null, signal = null } = status ?? {};
    // A tree that was released is no longer counted, and only its container knows the total.
    const cpuTimeMs = tree.container?.cpuTimeMs?.() === undefined ? null : tree.cpuTimeMs();
    return { exitCode, signal, ...cause, report, cpuTimeMs };
  }

  #collect(): Membership {
    const { system, container, defaults } = this.tree;
    // A dead command's PID may be a stranger's group by now, and a subreaper has no need of it.
    const isGone = container?.hasExited && container.containment === 'kernel';
    const claims = checkTargets((!isGone && container?.root?.startToken) || [], 'root');
    const options = { ...defaults, reach: treeReach(system), container };
    return new Membership(system, claims, { ...options, purpose: 'kill' });
  }

  #enforceOptions(container: Container): void {
    const { tree } = this;
    const { signal, timeout = 0, limits, pollMs = DEFAULT_POLL_MS } = this.#options;
    if (container.expectInterruption) tree.atEnd(announceInterruptedExit(tree.system, container));
    if (this.#options.killOnSignal) killOnSignal(tree);
    if (timeout > 0) this.#timeOutAt(tree.system.now() + timeout, container);
    if (hasLimits(limits)) {
      tree.members();
      watchLimits(tree, limits, pollMs, (limit) =>
        this.#interrupt(container, { reason: 'limit', limit }),
      );
    }
    if (signal) {
      tree.whenAborted(signal, () =>
        this.#interrupt(container, { reason: 'abort' }, abortError(signal)),
      );
    }
  }

  #onExit(container: Container): void {
    const { tree } = this;
    if (tree.isDealtWith) return;
    if (this.#options.leftovers === 'wait') {
      // So that they are known, should the keeper die.
      attempt(() => tree.members());
      return;
    }
    tree.log.cause ??= { reason: 'exit' };
    tree.inBackground(() => endLeftovers(tree, container, this.plan.lingerMs));
  }

  /** Kills the tree, and leaves `child` as `spawn` does after an abort or a time-out. */
  #interrupt({ child, hasExited }: Container, cause: Cause, error?: Error): void {
    this.tree.killInBackground(cause);
    if (hasExited) return;
    Object.assign(child, { killed: true });
    if (error) child.emit('error', error);
  }

  #timeOutAt(time: number, container: Container): void {
    const { system } = this.tree;
    const onTimer = (): void => {
      // A timer may fire early.
      if (system.now() < time) this.#timeOutAt(time, container);
      else this.#interrupt(container, { reason: 'timeout' });
    };
    this.tree.atEnd(system.setTimer(time - system.now(), onTimer, false));
  }
}
