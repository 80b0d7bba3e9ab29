// The life of an owned tree: it is followed, killed and waited for, until it is empty or released.
import { attempt } from '../core/attempt.js';
import { ProcessTableError, ProcessTreeKillError } from '../core/errors.js';
import type { KillReport } from '../core/report.js';
import type { ProcessRow } from '../core/rows.js';
import { Asked } from '../kill/asked.js';
import { kill } from '../kill/kill.js';
import { type KillOptions, type KillPlan, planKill, SYNC_DEFAULTS } from '../kill/options.js';
import { Roster } from '../kill/roster.js';
import { type Membership, UNSHARED } from '../members/membership.js';
import { isShortage } from '../system/shortage.js';
import { pollDelay, type Steps } from '../system/steps.js';
import { Following } from './following.js';
import { type Cause, KillLog } from './kill-log.js';
import { MOST_FAILING_MS, thenStatus, type Wait, waitUntilEmpty } from './wait.js';

/** A kill's options, and why it was started. */
export interface KillRequest {
  cause: Cause;
  /** Checked options, over the tree's own. */
  options?: KillOptions;
  /**
   * Whether a process has had a signal from someone else, such as the terminal, and is not to get
   * another.
   */
  wasAsked?: (row: ProcessRow) => boolean;
  /** True for a kill of only some members. Those that it spares are still killed later. */
  isPartial?: boolean;
}

export const BY_CALLER: Cause = { reason: 'kill' };

const KEEPER_LOST =
  'EUNVERIFIED: the keeper died or does not answer, so the tree may have members that were never ' +
  'seen. Those that were known are dead';

/** Whether a kill failed for want of something that may come back, such as descriptors. */
function isForShortage(error: unknown): boolean {
  const cause = error instanceof ProcessTreeKillError ? error.cause : error;
  return cause instanceof ProcessTableError && isShortage(cause);
}

export class Life extends Following {
  readonly log = new KillLog();
  /** Called whenever the last of the kills under way has ended. */
  onKillsEnded = (): void => {};
  #hasKilledRoot = false;
  /**
   * How many tasks run in the background. No caller awaits them, so `wait` reports their failure.
   */
  #tasks = 0;
  #taskFailure: { error: unknown } | undefined;

  /**
   * True if the command's exit need not start a kill of its leftovers: the tree has ended, a kill
   * is under way, or a kill has ended the root and so decided who is spared.
   */
  get areLeftoversHandled(): boolean {
    return this.state !== 'following' || this.isBeingKilled || this.#hasKilledRoot;
  }

  /** Checks the kill, and returns its steps, so that several trees can take theirs side by side. */
  blockingKill(options: KillOptions): Steps<KillReport> {
    return this.#kill(this.#plan(SYNC_DEFAULTS, options), { cause: BY_CALLER });
  }

  async killFor(request: KillRequest): Promise<KillReport> {
    const plan = this.#plan({}, request.options ?? {});
    const steps =
      request.cause === BY_CALLER
        ? this.#kill(plan, request)
        : this.#killThroughShortage(plan, request);
    return this.run(thenStatus(this, steps), plan.force);
  }

  /** Runs a task that `wait` is to wait for, and whose failure it is to tell of. */
  inBackground(task: () => Promise<unknown>): void {
    this.#tasks++;
    task()
      .catch((error: unknown) => {
        this.#taskFailure = { error };
      })
      .then(() => {
        this.#tasks--;
        this.ring();
      });
  }

  wait(signal: AbortSignal | undefined): Promise<void> {
    return this.#wait({
      signal,
      isBusy: () => this.#tasks > 0 && this.state !== 'released',
      failure: () => this.#taskFailure,
      concern: this.concern,
    });
  }

  /**
   * The wait behind `result()`. Unlike `wait`, it does not wait for spared members. It waits for
   * every kill under way, even after a release, so that the log is complete. It rejects if the last
   * kill failed, even one that a caller started.
   */
  waitForDoomed(): Promise<void> {
    const { concern, sparing } = this;
    return this.#wait({
      signal: undefined,
      isBusy: () => this.#tasks > 0 || this.isBeingKilled,
      failure: () => this.log.failure,
      concern: {
        counts: (member) => concern.counts(member) && !sparing.has(member),
        covers: (via) => !sparing.has(via),
      },
    });
  }

  /**
   * Records why the tree is ending, unless that is known. A cause that the container has seen
   * happened earlier, and so wins over `cause`.
   */
  noteCause(cause: Cause | undefined): void {
    this.log.cause ??= this.source.causeInContainer() ?? cause;
  }

  async #wait(wait: Wait): Promise<void> {
    this.container?.catchUp();
    await this.run(thenStatus(this, waitUntilEmpty(this, wait)), wait.signal);
    // If the container was lost, the death of all known members does not prove the tree empty. The
    // kill rejects, and says so.
    if (this.container?.stage === 'lost') await this.killFor({ cause: BY_CALLER });
  }

  #plan(base: KillOptions, options: KillOptions): KillPlan {
    const { pid } = this.system;
    const plan = planKill(base, this.source.defaults, options);
    if (this.source.root()?.pid === pid) this.follow().guard?.checkRoot(pid, plan.includeRoot);
    return plan;
  }

  /**
   * Retries a kill that fails for want of descriptors or memory. It is for the kills that a trigger
   * starts, which no caller could retry.
   */
  *#killThroughShortage(plan: KillPlan, request: KillRequest): Steps<KillReport> {
    for (let since = this.system.now(), isRetry = false; ; isRetry = true) {
      try {
        return yield* this.#kill(plan, request, isRetry);
      } catch (error) {
        const waitedMs = this.system.now() - since;
        if (!isForShortage(error) || waitedMs > MOST_FAILING_MS) throw error;
        if (plan.includeRoot && !request.isPartial) this.container?.markDue();
        yield pollDelay(waitedMs);
      }
    }
  }

  *#kill(plan: KillPlan, request: KillRequest, isRetry = false): Steps<KillReport> {
    const [{ container, log }, { cause, wasAsked }] = [this, request];
    const startedAt = this.system.now();
    container?.withdraw();
    // Read the container's news first: the tree may have ended while the event loop was blocked.
    container?.catchUp();
    this.endIfNeverNeeded();
    if (container?.stage === 'empty') attempt(() => this.look(UNSHARED));
    if (this.state !== 'following') {
      const report = this.#throwIfLost(this.#reportOfEnded(plan));
      log.failure = undefined;
      return report;
    }
    if (cause !== BY_CALLER) this.noteCause(cause);
    // Overlapping kills, and the retries of one kill, share the record of who was asked, so that
    // nobody is asked twice.
    if (!this.isBeingKilled && !isRetry) this.asked = new Asked();
    if (wasAsked) this.asked.elsewhere.push(wasAsked);
    let isFinal = false;
    this.beginKill();
    try {
      if (container) this.asked.elsewhere.push(container.claim(plan.killSignal));
      const roster = new Roster(this.#pin(plan), plan, startedAt);
      const { root } = roster.membership;
      // A kill that spares the root is not what ends the tree.
      const endsRoot = root?.exited === false ? roster.isDoomed(root) : plan.includeRoot;
      isFinal = !request.isPartial && (endsRoot || container?.status !== undefined);
      if (isFinal) this.noteCause(cause);
      const report = this.#throwIfLost(yield* this.#carryOut(roster, isFinal));
      log.add(report);
      log.failure = undefined;
      return report;
    } catch (error) {
      if (error instanceof ProcessTreeKillError) log.add(error.report);
      log.failure = { error };
      // After a shortage, leave the tree to the kill of leftovers, which retries. But not if this
      // call had a `spare` of its own, which that kill would ignore.
      if (isForShortage(error) && plan.spare === this.defaults.spare) isFinal = false;
      throw error;
    } finally {
      const root = this.membership?.root;
      this.#hasKilledRoot ||= isFinal && (root ? root.exited : container?.status !== undefined);
      this.endKill();
      if (!this.isBeingKilled) this.onKillsEnded();
    }
  }

  #pin(plan: KillPlan): Membership {
    const known = this.membership;
    // If this fails the members that we know are still to be killed, and the proof will fail.
    attempt(() =>
      known?.refresh({ ...plan, isThorough: false, shareSince: UNSHARED, seeksOld: true }),
    );
    return this.follow();
  }

  /**
   * Runs the kill, and after each step tells the container who has been asked, in case it has to
   * finish alone.
   */
  *#carryOut(roster: Roster, isFinal: boolean): Steps<KillReport> {
    const { container } = this;
    // `ask` is addressed to the command. Once that has exited, only busy leftovers that are still
    // working are worth the rest of `askMs`.
    const isAskOver = (): boolean =>
      container?.busy !== undefined &&
      (container.pace === 'quiet' || roster.live().every(({ pid }) => !container.busy?.has(pid)));
    const steps = kill(roster, this.asked, isAskOver);
    for (;;) {
      const step = steps.next();
      if (isFinal) {
        this.sparing.adopt(roster.membership.all(), (it) => roster.isSpared(it));
      }
      if (step.done) return step.value;
      this.tellContainer();
      yield step.value;
    }
  }

  #reportOfEnded(plan: KillPlan): KillReport {
    const { membership, container, state } = this;
    if (state === 'empty' && membership) {
      return new Roster(membership, plan, this.system.now()).conclude(true);
    }
    const containment = state === 'empty' && container ? container.containment : 'observed';
    return { escalated: false, durationMs: 0, containment, processes: [] };
  }

  #throwIfLost(report: KillReport): KillReport {
    const { container } = this;
    if (container?.stage !== 'lost' || this.state === 'released') return report;
    throw new ProcessTreeKillError(KEEPER_LOST, {
      code: 'EUNVERIFIED',
      pid: container.pid,
      report,
    });
  }
}
