import { attempt } from '../core/attempt.js';
import { arrayOf, checkOptions, oneOf } from '../core/checks.js';
import { COLUMNS, type Column } from '../core/columns.js';
import { ASYNC_DISPOSE } from '../core/dispose.js';
import { abortError, ProcessTableError, ProcessTreeKillError } from '../core/errors.js';
import { bare } from '../core/own.js';
import type { KillReport } from '../core/report.js';
import type { ProcessRow, RowWith } from '../core/rows.js';
import { checkSignal, type Signal } from '../core/signals.js';
import { checkWaitOptions, type WaitOptions } from '../identity/wait.js';
import { Asked } from '../kill/asked.js';
import { kill } from '../kill/kill.js';
import {
  type KillOptions,
  type KillPlan,
  killChecks,
  planKill,
  SYNC_DEFAULTS,
} from '../kill/options.js';
import { Roster } from '../kill/roster.js';
import type { Member } from '../members/member.js';
import { type Membership, UNSHARED } from '../members/membership.js';
import type { Container } from '../system/container.js';
import { runSync, type Steps } from '../system/steps.js';
import type { System } from '../system/system.js';
import { Following, type MemberSource } from './following.js';
import { type Cause, KillLog } from './kill-log.js';
import { type Census, type Measure, Meter, readRows, rowsOf } from './meter.js';
import type { ProcessTree, TreeUsage } from './process-tree.js';
import { signalMembers } from './signal-members.js';
import { waitUntilEmpty } from './wait.js';

/** What a tree is made from. */
export interface TreeSource extends MemberSource {
  /** The row of the first process. Read at each use, as a container may learn it late. */
  root(): ProcessRow | null;
  /** Checked options for every kill. */
  defaults: KillOptions;
}

/** A kill, with what only the functions that make a tree can say about it. */
interface KillRequest {
  cause: Cause;
  /** Checked options, over the tree's own. */
  options?: KillOptions;
  /** What the members have been asked from elsewhere, and are not to be asked again. */
  asked?: Asked;
  /** It decides nothing about those that it spares. */
  isPartial?: boolean;
}

const MOST_UNSETTLED_LOOKS = 8;
// How long a command that is dead gets for its status to arrive. A debugger can hold it back.
const LONGEST_STATUS_MS = 1000;

const BY_CALLER: Cause = { reason: 'kill' };

const KEEPER_LOST =
  'EUNVERIFIED: the keeper died or does not answer, so the tree may have members that were never ' +
  'seen. Those that were known are dead';

/**
 * A tree that is followed, killed and waited for. Users see it as a `ProcessTree`; the other methods
 * are for the functions that make one.
 */
export class OwnedTree implements ProcessTree {
  declare readonly root: ProcessRow | null;
  readonly #source: TreeSource;
  readonly #defaults: KillPlan;
  readonly #log = new KillLog();
  readonly #meter: Meter;
  readonly #following: Following;
  #asked = new Asked();
  #hasStatus = false;
  #hasKilledRoot = false;
  /** No caller awaits these, so `wait` has to tell of their failure. */
  #backgroundTasks = 0;
  readonly #backgroundFailures: unknown[] = [];

  constructor(source: TreeSource) {
    this.#source = source;
    this.#defaults = planKill(source.defaults);
    this.#following = new Following(source, this.#defaults);
    this.#meter = new Meter(source.system);
    Object.defineProperty(this, 'root', { get: source.root, enumerable: true });
  }

  members<C extends Column = never>(options?: { include?: readonly C[] }): RowWith<C>[] {
    const { include = [] } = checkOptions<{ include: Column[] }>(options, {
      include: arrayOf(oneOf(COLUMNS)),
    });
    this.#following.lookAndRing(UNSHARED);
    const rows = this.#rowsOf(this.#following.membership?.live());
    if (include.length === 0) return rows as RowWith<C>[];
    const read = readRows(
      this.system,
      rows.map(({ pid }) => pid),
      include,
    );
    return rowsOf(rows, read).filter((row) => !row.zombie);
  }

  sendSignal(signal: Signal = 'SIGTERM'): ProcessRow[] {
    const checked = checkSignal(signal, 'signal', this.system.platform);
    this.#following.lookAndRing(UNSHARED);
    const membership = this.#following.membership;
    if (!membership || this.#following.state !== 'following') return [];
    return signalMembers(membership, checked, {
      live: () => this.#following.awaited(),
      lookAgain: () => this.#following.lookAndRing(UNSHARED),
    });
  }

  usage(): TreeUsage {
    const { withheld, ...sums } = this.measure();
    return { ...sums, ...Object.fromEntries(withheld.map((name) => [name, null])) };
  }

  async kill(options?: KillOptions): Promise<KillReport> {
    return this.killFor({ cause: BY_CALLER, options: this.#check(options) });
  }

  killSync(options?: KillOptions): KillReport {
    return runSync(this.#source.system, this.blockingKill(options));
  }

  async wait(options?: WaitOptions): Promise<void> {
    const { signal } = checkWaitOptions(options);
    await this.#waitUntilEmpty(signal, () => {
      if (this.#backgroundFailures.length > 0) throw this.#backgroundFailures[0];
    });
  }

  release(): void {
    this.#following.pendingOffer?.withdraw();
    this.#following.end('released');
  }

  toJSON(): ProcessRow[] {
    // A list that is saved gets no second look, so it must not be short.
    for (let looks = 0; looks < MOST_UNSETTLED_LOOKS; looks++) {
      this.#following.lookAndRing(UNSHARED);
      const membership =
        this.#following.state === 'following' ? this.#following.membership : undefined;
      if (membership?.look.reading.settled ?? true) return this.#rowsOf(membership?.worthSaving());
    }
    throw new ProcessTableError('EAGAIN: processes are forking faster than they can be read', {
      code: 'EAGAIN',
    });
  }

  declare [Symbol.asyncDispose]: () => Promise<void>;

  async [ASYNC_DISPOSE](): Promise<void> {
    await this.kill();
  }

  get system(): System {
    return this.#source.system;
  }

  get defaults(): KillPlan {
    return this.#defaults;
  }

  get container(): Container | undefined {
    return this.#following.container;
  }

  get log(): KillLog {
    return this.#log;
  }

  get meter(): Meter {
    return this.#meter;
  }

  /** Whether the tree has ended, or a kill is under way or has decided what is to be left over. */
  get isDealtWith(): boolean {
    return (
      this.#following.state !== 'following' || this.#following.isBeingKilled || this.#hasKilledRoot
    );
  }

  /** Gives the tree its container, before anything is asked of it or when its offer is taken up. */
  enter(container: Container): void {
    this.#following.container = container;
    this.atEnd(() => container.release());
    container.child.once('exit', () => {
      this.#hasStatus = true;
      this.#following.ring();
    });
    this.#following.ring();
  }

  /** Hears now of a spawn that has taken up the offer, without waiting for the event loop. */
  catchUp(): void {
    this.#following.pendingOffer?.catchUp();
  }

  /** Collects the members if that has not been done, and keeps them fresh from then on. */
  follow(): Membership {
    return this.#following.follow();
  }

  /** Runs `cleanUp` once the tree is empty or released. */
  atEnd(cleanUp: () => void): void {
    this.#following.atEnd(cleanUp);
  }

  whenAborted(signal: AbortSignal, listener: () => void): void {
    if (signal.aborted) {
      listener();
      return;
    }
    signal.addEventListener('abort', listener, { once: true });
    this.atEnd(() => signal.removeEventListener('abort', listener));
  }

  /** The steps of `killSync`, so that several trees can take theirs side by side. */
  blockingKill(options?: KillOptions): Steps<KillReport> {
    return this.#kill(this.#plan(SYNC_DEFAULTS, this.#check(options)), bare({ cause: BY_CALLER }));
  }

  async killFor(request: KillRequest): Promise<KillReport> {
    const own = bare(request);
    const plan = this.#plan({}, own.options ?? {});
    return this.#following.run(this.#thenStatus(this.#kill(plan, own)), plan.force);
  }

  killInBackground(cause: Cause): void {
    this.inBackground(() => this.killFor({ cause }));
  }

  /** Runs a task that `wait` is to wait for, and whose failure it is to tell of. */
  inBackground(task: () => Promise<unknown>): void {
    this.#backgroundTasks++;
    task()
      .catch((error: unknown) => this.#backgroundFailures.push(error))
      .then(() => {
        this.#backgroundTasks--;
        this.#following.ring();
      });
  }

  /** Unlike `wait`, it rejects for a caller's kill too, and not if a later kill has succeeded. */
  waitUnlessKillFails(): Promise<void> {
    return this.#waitUntilEmpty(undefined, () => {
      const { failure } = this.#log;
      if (failure && this.#backgroundTasks === 0 && !this.#following.isBeingKilled) {
        throw failure.error;
      }
    });
  }

  /** The members as of the last look. */
  census(): Census {
    const inSight = this.#following.membership?.all().filter((member) => member.isInSight);
    const keeperPid =
      this.#following.state === 'following' ? this.#following.container?.keeperPid : undefined;
    return { members: this.#rowsOf(inSight), keeperPid };
  }

  /** Takes a fresh look, and reads what the members use. */
  measure(): Measure {
    this.#following.lookAndRing(UNSHARED);
    return { ...this.#meter.measure(this.census()), cpuTimeMs: this.cpuTimeMs() };
  }

  /** Without reading any process. */
  cpuTimeMs(): number {
    return Math.max(this.#meter.cpuTimeMs, this.#following.container?.cpuTimeMs?.() ?? 0);
  }

  /** To be called when the container has emptied or been lost. */
  onContainerChange(): void {
    if (this.#following.container?.isLost) this.killInBackground(BY_CALLER);
    else if (!this.#following.isBeingKilled) attempt(() => this.#following.look(UNSHARED));
    this.#following.ring();
  }

  #rowsOf(members: Member[] = []): ProcessRow[] {
    if (this.#following.state !== 'following') return [];
    return members.filter(this.#following.concern.counts).map(({ row }) => ({ ...row }));
  }

  #check(options: unknown): KillOptions {
    return checkOptions(options, killChecks(this.system.platform));
  }

  #plan(base: KillOptions, options: KillOptions): KillPlan {
    const { system, defaults } = this.#source;
    const plan = planKill(base, defaults, options);
    if (this.root?.pid === system.pid) this.follow().guard?.checkRoot(system.pid, plan.includeRoot);
    return plan;
  }

  *#kill(plan: KillPlan, { cause, asked, isPartial }: KillRequest): Steps<KillReport> {
    this.#following.pendingOffer?.withdraw();
    this.#following.endIfNeverNeeded();
    if (this.#following.state !== 'following') return this.#vouchFor(this.#reportOfEnded(plan));
    const { system } = this.#source;
    const isFirstLook = !this.#following.membership;
    const pinMembers = (): Membership => {
      const membership = this.follow();
      // If this fails the members that we know are still to be killed, and the proof will fail.
      const options = { ...plan, isThorough: false, shareSince: UNSHARED, seeksOld: true };
      if (!isFirstLook) attempt(() => membership.refresh(options));
      return membership;
    };

    const log = this.#log;
    const earlierCause = log.cause;
    log.cause ??= cause;
    // Kills that overlap share what has been asked, and repeat none of it.
    if (!this.#following.isBeingKilled) this.#asked = asked ?? new Asked();
    this.#following.beginKill();
    try {
      const report = this.#vouchFor(yield* kill(system, pinMembers, plan, this.#asked));
      log.add(report);
      log.failure = undefined;
      // A kill that spares the root is not what ends the tree.
      if (this.#following.membership?.root?.exited === false && cause === BY_CALLER) {
        log.cause = earlierCause;
      }
      return report;
    } catch (error) {
      if (error instanceof ProcessTreeKillError) log.add(error.report);
      log.failure = { error };
      throw error;
    } finally {
      this.#hasKilledRoot ||= !isPartial && this.#following.membership?.root?.exited === true;
      this.#following.endKill();
    }
  }

  #reportOfEnded(plan: KillPlan): KillReport {
    const [{ system }, container] = [this.#source, this.#following.container];
    if (this.#following.state === 'empty' && this.#following.membership) {
      return new Roster(this.#following.membership, plan, system.now()).conclude(true);
    }
    const containment =
      this.#following.state === 'empty' && container ? container.containment : 'observed';
    return { escalated: false, durationMs: 0, containment, processes: [] };
  }

  #vouchFor(report: KillReport): KillReport {
    const container = this.#following.container;
    if (!container?.isLost || this.#following.state === 'released') return report;
    const details = { code: 'EUNVERIFIED', pid: container.child.pid, report } as const;
    throw new ProcessTreeKillError(KEEPER_LOST, details);
  }

  /** So that the command's `exitCode` or `signalCode` is set by the time that a call resolves. */
  *#thenStatus<T>(steps: Steps<T>): Steps<T> {
    const result = yield* steps;
    const container = this.#following.container;
    if (container?.child.pid === undefined) return result;
    const isDead =
      this.#following.state === 'empty' ||
      container.hasExited ||
      this.#following.membership?.root?.exited;
    const deadline = this.system.now() + LONGEST_STATUS_MS;
    while (isDead && !this.#hasStatus && this.system.now() < deadline) {
      yield deadline - this.system.now();
    }
    return result;
  }

  async #waitUntilEmpty(signal: AbortSignal | undefined, throwIfFailed: () => void): Promise<void> {
    this.catchUp();
    const steps = waitUntilEmpty(this.#following, {
      system: this.system,
      includeRoot: this.#defaults.includeRoot,
      check: () => {
        if (signal?.aborted) throw abortError(signal);
        throwIfFailed();
      },
      isBusy: () => this.#backgroundTasks > 0,
    });
    await this.#following.run(this.#thenStatus(steps), signal);
    // The known members may all have died before the loss was heard of. That proves nothing.
    if (this.#following.container?.isLost) await this.kill();
  }
}
