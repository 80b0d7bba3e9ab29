// The tree of a command that runs in a container, whose fate is tied to the command's.
import { attempt } from '../core/attempt.js';
import { CUT_SHORT, type CutShort } from '../core/report.js';
import { checkTargets } from '../core/target.js';
import { planKill } from '../kill/options.js';
import { DEFAULT_POLL_MS } from '../members/follower.js';
import { Membership, UNSHARED } from '../members/membership.js';
import { treeReach } from '../members/reach.js';
import type { Backstop, Container } from '../system/container.js';
import { readNow } from '../system/reads.js';
import type { Steps } from '../system/steps.js';
import type { System } from '../system/system.js';
import type { Cause } from './kill-log.js';
import { endLeftovers } from './leftovers.js';
import { BY_CALLER, Life } from './life.js';
import { hasLimits } from './limits.js';
import { atProcessExit } from './on-exit.js';
import { killOptionsIn } from './own-options.js';
import type { TreeResult } from './process-tree.js';
import type { ContainOptions } from './spawn-options.js';
import { announceExit } from './terminal.js';
import { arm, type OnInterrupt } from './triggers.js';

const DEFAULT_LINGER_MS = 5000;

export function backstopFor(system: System, options: ContainOptions): Backstop {
  const { leftovers = 'kill', lingerMs = DEFAULT_LINGER_MS, timeout } = options;
  const plan = planKill(killOptionsIn(options, system.platform));
  return {
    ...plan,
    // A time-out that leaves the command alone is no end of the tree.
    timeoutMs: (plan.includeRoot && timeout) || undefined,
    askMs: plan.ask ? plan.askMs : 0,
    lingerMs: leftovers === 'kill' ? lingerMs : undefined,
    maySpare: plan.spare !== undefined,
  };
}

/** If the kernel holds the tree, as under a subreaper, the table is read only on demand. */
export class Command {
  readonly life: Life;
  readonly #container: Container;
  readonly #options: ContainOptions;
  readonly #onInterrupt: OnInterrupt | undefined;
  #endsLeftovers = false;
  #onNews = (): void => {};
  #news: Promise<void> | undefined;

  constructor(
    system: System,
    container: Container,
    options: ContainOptions,
    onInterrupt?: OnInterrupt,
  ) {
    this.#container = container;
    this.#options = options;
    this.#onInterrupt = onInterrupt;
    const { limits, pollMs = DEFAULT_POLL_MS } = options;
    this.life = new Life({
      system,
      container,
      defaults: killOptionsIn(options, system.platform),
      root: () => container.root,
      collect: () => this.#collect(),
      pollMs: () =>
        container.containment === 'kernel' && !hasLimits(limits)
          ? Number.POSITIVE_INFINITY
          : pollMs,
      causeInContainer: () => this.#causeInContainer(),
    });
    this.life.onKillsEnded = () => this.#considerLeftovers();
    container.serve({ onStart: () => this.#onStart(), onChange: () => this.#onChange() });
  }

  async result(): Promise<TreeResult> {
    const [{ life }, container] = [this, this.#container];
    container.catchUp();
    while (container.stage === 'pending') await this.#nextNews();
    // This rejects if a kill has failed to end the command, whose status would then never come.
    await life.waitForDoomed();
    while (!container.status && !container.failure) await this.#nextNews();
    // Without `includeRoot` the first wait did not include the command.
    await life.waitForDoomed();
    if (container.failure) throw container.failure;
    life.noteCause({ reason: 'exit' });
    const { exitCode = null, signal = null } = container.status ?? {};
    const report = life.log.reportWith(container);
    const result = { exitCode, signal, ...life.log.cause, report, cpuTimeMs: this.#cpuTimeMs() };
    // Whoever has killed the command expects no more of its output.
    const cut = life.log.cause?.reason === 'exit' ? (report?.processes ?? []) : [];
    const value: CutShort = {
      processes: cut.filter(({ pid }) => container.everBusy.has(pid)),
      isTimeUp: container.pace === 'timeUp',
    };
    return Object.defineProperty(result, CUT_SHORT, { value }) as TreeResult;
  }

  /** Resolves at the container's next change. It does not keep the event loop alive. */
  #nextNews(): Promise<void> {
    this.#news ??= new Promise((resolve) => {
      this.#onNews = () => {
        this.#news = undefined;
        resolve();
      };
    });
    return this.#news;
  }

  /** A tree that was released is no longer counted, and only its container knows the total. */
  #cpuTimeMs(): number | null {
    const { life } = this;
    if (life.state === 'following') {
      return attempt(() => readNow(life.system, life.measure())).value?.cpuTimeMs ?? null;
    }
    return this.#container.cpuTimeMs() === undefined ? null : life.cpuTimeMs();
  }

  #collect(): Membership {
    const [{ system, defaults }, container] = [this.life, this.#container];
    // A dead command's PID may be a stranger's group by now, and a subreaper has no need of it.
    const isGone = container.status && container.containment === 'kernel';
    const claims = checkTargets((!isGone && container.root?.startToken) || [], 'root');
    const options = { ...defaults, reach: treeReach(system), container };
    return new Membership(system, claims, { ...options, purpose: 'kill' });
  }

  #causeInContainer(): Cause | undefined {
    const { isOverdue, status } = this.#container;
    if (isOverdue) return { reason: 'timeout' };
    return status && this.#options.leftovers !== 'wait' ? { reason: 'exit' } : undefined;
  }

  #onStart(): void {
    const [{ life }, container] = [this, this.#container];
    this.#onNews();
    life.ring();
    if (container.failure) return;
    try {
      container.begin(() => life.members());
      if (container.expectExit) life.atEnd(announceExit(life.system, container));
      if (life.defaults.spare) this.#keepJudging();
      arm(life, this.#options, this.#onInterrupt);
    } catch (error) {
      container.killAll();
      life.end('released');
      container.failure = error as Error;
    }
  }

  #onChange(): void {
    const [{ life }, container] = [this, this.#container];
    this.#onNews();
    if (container.isOverdue) this.#onInterrupt?.(undefined);
    if (container.stage === 'lost') life.inBackground(() => life.killFor({ cause: BY_CALLER }));
    else if (!life.isBeingKilled) attempt(() => life.look(UNSHARED));
    this.#considerLeftovers();
    life.ring();
  }

  #considerLeftovers(): void {
    const [{ life }, container] = [this, this.#container];
    const isDue =
      container.status && this.#options.leftovers !== 'wait' && !life.areLeftoversHandled;
    if (!isDue || this.#endsLeftovers) return;
    this.#endsLeftovers = true;
    life.noteCause(undefined);
    life.inBackground(() => endLeftovers(life, container));
  }

  /**
   * Calls `spare` on the members at every poll. If we die, the container kills by our last verdicts,
   * as it cannot call JavaScript. It has to be a poll: no event tells of the exec that gives a new
   * member the name for which it is spared.
   */
  #keepJudging(): void {
    const { life } = this;
    const { pollMs = DEFAULT_POLL_MS } = this.#options;
    const look = (): unknown => attempt(() => life.members());
    const poll = (): void => {
      cancel = life.system.setTimer(pollMs, poll, false);
      if (!life.isBeingKilled) look();
    };
    let cancel = life.system.setTimer(pollMs, poll, false);
    life.atEnd(() => cancel());
    const atExit = (): Steps<unknown> | undefined => {
      look();
      // A Job cannot spare some and kill the rest.
      if (life.system.platform !== 'win32' || !life.sparing.isAnySpared) return undefined;
      const { spare } = life.defaults;
      return life.blockingKill({ spare: (row) => life.sparing.hasRow(row) || !!spare?.(row) });
    };
    life.atEnd(atProcessExit(atExit));
  }
}
