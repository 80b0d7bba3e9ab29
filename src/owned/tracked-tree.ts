import { checkOptions } from '../core/checks.js';
import { ASYNC_DISPOSE } from '../core/dispose.js';
import { abortError, ProcessTableError } from '../core/errors.js';
import type { KillReport } from '../core/report.js';
import type { ProcessRow } from '../core/rows.js';
import { pollUntilOneLives } from '../identity/pin.js';
import type { Container } from '../kill/container.js';
import { kill } from '../kill/kill.js';
import type { Member } from '../kill/member.js';
import type { Membership } from '../kill/membership.js';
import {
  type KillOptions,
  type KillPlan,
  killChecks,
  planKill,
  SYNC_DEFAULTS,
} from '../kill/options.js';
import { Roster } from '../kill/roster.js';
import { Alarm, pollDelay, runAsync, runSync, type Steps } from '../kill/steps.js';
import { checkWaitOptions, type WaitOptions } from '../kill/wait.js';
import type { System } from '../system/system.js';
import { Follower } from './follower.js';
import type { ProcessTree } from './process-tree.js';
import { unlessUnreadable } from './unreadable.js';

/** What to follow, and how. */
export interface Tracking {
  system: System;
  root: ProcessRow | null;
  /** One whose containment is `kernel` must have `ring` called when it empties. */
  container?: Container;
  /** Called when the members are first needed. */
  collect(): Membership;
  defaults: KillOptions;
  pollMs: number;
}

type State = 'following' | 'empty' | 'released';

// How long `wait` puts up with passes that fail before it says that it cannot tell.
const MOST_FAILING_MS = 5000;
const MOST_UNSETTLED_LOOKS = 8;

/** Follows a membership until it is empty or released. */
export abstract class TrackedTree implements ProcessTree {
  readonly root: ProcessRow | null;
  readonly #tracking: Tracking;
  readonly #cleanUps: (() => void)[] = [];
  /** Of the kills and waits under way. */
  readonly #alarms = new Set<Alarm>();
  readonly #asked = new Set<Member>();
  #membership: Membership | undefined;
  #follower: Follower | undefined;
  #state: State = 'following';
  #kills = 0;
  /** Kills that no caller awaits, so that `wait` has to tell of their failure. */
  readonly #unasked: { running: number; failures: unknown[] } = { running: 0, failures: [] };

  constructor(tracking: Tracking) {
    this.root = tracking.root;
    this.#tracking = tracking;
  }

  members(): ProcessRow[] {
    this.#lookAndRing();
    return this.#rowsOf(this.#live());
  }

  async kill(options?: KillOptions): Promise<KillReport> {
    const plan = this.#plan({}, options);
    return this.#run(this.#kill(plan), plan.force);
  }

  killSync(options?: KillOptions): KillReport {
    return runSync(this.#tracking.system, this.#kill(this.#plan(SYNC_DEFAULTS, options)));
  }

  async wait(options?: WaitOptions): Promise<void> {
    const { signal } = checkWaitOptions(options);
    return this.#run(this.#wait(signal), signal);
  }

  release(): void {
    this.#end('released');
  }

  toJSON(): ProcessRow[] {
    this.#lookUntilSettled();
    if (!this.#membership) return [];
    const { lineages, members } = this.#membership;
    // A dead leader is saved too: its id is how the orphans born later will be found.
    const leaders = new Set([...lineages.values()].map(({ leader }) => leader));
    return this.#rowsOf([...members.values()].filter((it) => !it.exited || leaders.has(it)));
  }

  declare [Symbol.asyncDispose]: () => Promise<void>;

  async [ASYNC_DISPOSE](): Promise<void> {
    await this.kill();
  }

  protected get state(): State {
    return this.#state;
  }

  protected hasRootExited(): boolean {
    return this.#membership?.root?.exited === true;
  }

  /** Collects the members if that has not been done, and keeps them fresh from then on. */
  protected follow(): Membership {
    if (this.#membership) return this.#membership;
    const membership = this.#tracking.collect();
    this.#membership = membership;
    this.#follower = new Follower(membership, this.#tracking.pollMs, () => this.#lookAndRing());
    membership.exitListeners.add(() => this.ring());
    return membership;
  }

  /** Runs `cleanUp` once the tree is empty or released. */
  protected atEnd(cleanUp: () => void): void {
    if (this.#state === 'following') this.#cleanUps.push(cleanUp);
    else cleanUp();
  }

  protected whenAborted(signal: AbortSignal, listener: () => void): void {
    if (signal.aborted) {
      listener();
      return;
    }
    signal.addEventListener('abort', listener, { once: true });
    this.atEnd(() => signal.removeEventListener('abort', listener));
  }

  protected killUnasked(): void {
    const unasked = this.#unasked;
    unasked.running++;
    this.kill()
      .catch((error: unknown) => unasked.failures.push(error))
      .then(() => {
        unasked.running--;
        this.ring();
      });
  }

  /** Has the kills and waits under way think again. */
  protected ring(): void {
    for (const alarm of this.#alarms) alarm.ring();
  }

  #live(): Member[] {
    return this.#membership?.live() ?? [];
  }

  #rowsOf(members: Member[]): ProcessRow[] {
    if (this.#state !== 'following') return [];
    const { includeRoot = true } = this.#tracking.defaults;
    return members.filter((member) => includeRoot || !member.named).map(({ row }) => ({ ...row }));
  }

  #plan(base: KillOptions, options: unknown): KillPlan {
    const { system, defaults } = this.#tracking;
    const plan = planKill(base, defaults, checkOptions(options, killChecks(system.platform)));
    if (this.root?.pid === system.pid) this.follow().guard.checkRoot(system.pid, plan.includeRoot);
    return plan;
  }

  async #run<T>(steps: Steps<T>, signal: AbortSignal | undefined): Promise<T> {
    const alarm = new Alarm();
    this.#alarms.add(alarm);
    try {
      return await runAsync(this.#tracking.system, steps, alarm, signal);
    } finally {
      this.#alarms.delete(alarm);
    }
  }

  /** What the kernel says of the tree, where it holds it. */
  #askKernel(): 'empty' | 'occupied' | undefined {
    const { container } = this.#tracking;
    if (container?.containment !== 'kernel') return undefined;
    const isEmpty = container.isEmpty();
    // Asking may have shown that the container is lost.
    if (container.containment !== 'kernel') return undefined;
    return isEmpty ? 'empty' : 'occupied';
  }

  /** Makes a fresh pass, unless there is nothing left to follow. */
  #refresh(trustGroup: boolean): Membership | undefined {
    if (this.#state !== 'following') return undefined;
    if (this.#membership) this.#membership.refresh(trustGroup);
    else if (this.#askKernel() === 'empty') this.#end('empty');
    else this.follow();
    return this.#membership;
  }

  /** Refreshes the membership, and lets go once it is proven empty. */
  #look(): void {
    // The proof is a pass that began with everyone dead and found nobody new.
    for (let passes = 0; passes < 2; passes++) {
      const known = this.#membership?.members.size;
      const wereDead = this.#live().length === 0;
      const membership = this.#refresh(this.#tracking.defaults.trustGroup ?? false);
      if (!membership || this.#live().length > 0) break;
      if (wereDead && membership.members.size === known && membership.isConclusive()) {
        if (membership.doubtful.size + membership.unseen.processes.size === 0) this.#end('empty');
        break;
      }
    }
    if (this.#kills === 0) this.#membership?.prune();
  }

  // A wait's own looks do not ring: two waits would wake each other and starve the event loop.
  #lookAndRing(): void {
    try {
      this.#look();
    } finally {
      this.ring();
    }
  }

  /** A list that is saved gets no second look, so it must not be short. */
  #lookUntilSettled(): void {
    for (let looks = 0; looks < MOST_UNSETTLED_LOOKS; looks++) {
      this.#lookAndRing();
      if (this.#state !== 'following' || this.#membership?.pass.reading.settled !== false) return;
    }
    throw new ProcessTableError('EAGAIN: processes are forking faster than they can be read', {
      code: 'EAGAIN',
    });
  }

  #end(state: State): void {
    if (this.#state !== 'released') this.#state = state;
    this.#follower?.stop();
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp();
    if (this.#kills === 0) this.#membership?.close();
    this.ring();
  }

  *#kill(plan: KillPlan): Steps<KillReport> {
    const { system, container } = this.#tracking;
    const startedAt = system.now();
    // If this fails the members that we know are still to be killed, and the proof will fail.
    const failure = unlessUnreadable(() => this.#refresh(plan.trustGroup));
    const membership = this.#membership;
    if (failure && !membership) throw failure;
    if (this.#state === 'released' || !membership) {
      const containment = this.#state === 'empty' && container ? container.containment : 'observed';
      return { escalated: false, durationMs: 0, containment, processes: [] };
    }
    const roster = new Roster(membership, plan, startedAt);
    if (this.#state === 'empty') return roster.conclude(true);

    this.#kills++;
    try {
      return yield* kill(roster, plan, this.#asked);
    } finally {
      if (--this.#kills === 0) this.#asked.clear();
      if (this.#state === 'following') unlessUnreadable(() => this.#lookAndRing());
      else this.#end(this.#state);
    }
  }

  *#wait(signal: AbortSignal | undefined): Steps<void> {
    const { system, defaults } = this.#tracking;
    const startedAt = system.now();
    const isRootExcluded = defaults.includeRoot === false;
    const hasNobody = (): boolean => this.#rowsOf(this.#live()).length === 0;

    for (let knownAt = startedAt; ; ) {
      if (signal?.aborted) throw abortError(signal);
      if (this.#unasked.failures.length > 0) throw this.#unasked.failures[0];
      if (this.#state === 'released') return;
      if (this.#unasked.running > 0 || (!isRootExcluded && this.#askKernel() === 'occupied')) {
        yield Number.POSITIVE_INFINITY;
        knownAt = system.now();
        continue;
      }

      const unwatched = pollUntilOneLives(this.#live());
      const mustLook = hasNobody() || this.#follower?.failure;
      const failure = mustLook ? unlessUnreadable(() => this.#look()) : undefined;
      if (this.#state !== 'following') return;
      // Without `includeRoot`, the root's life is no reason to wait.
      if (!failure && hasNobody() && this.#live().length > 0) return;

      const now = system.now();
      if (!failure) knownAt = now;
      else if (now - knownAt > MOST_FAILING_MS) throw failure;
      const hasEvents = !mustLook && !unwatched;
      yield hasEvents ? Number.POSITIVE_INFINITY : pollDelay(now - startedAt);
      if (hasEvents) knownAt = system.now();
    }
  }
}
