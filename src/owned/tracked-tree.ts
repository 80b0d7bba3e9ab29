import { checkOptions } from '../core/checks.js';
import { ASYNC_DISPOSE } from '../core/dispose.js';
import { abortError, ProcessTableError } from '../core/errors.js';
import type { KillReport } from '../core/report.js';
import type { ProcessRow } from '../core/rows.js';
import { pollUntilOneLives } from '../identity/pin.js';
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
import { Follower } from './follower.js';
import { onProcessExit } from './on-exit.js';
import type { OwnOptions, ProcessTree } from './process-tree.js';

export interface Tracking extends OwnOptions {
  killOnExit: boolean;
  pollMs: number;
}

// How long `wait` puts up with passes that fail before it says that it cannot tell.
const MOST_FAILING_MS = 5000;

/** Follows a membership from now until it is empty or released. */
export class TrackedTree implements ProcessTree {
  readonly root: ProcessRow | null;
  readonly #membership: Membership;
  readonly #defaults: KillOptions;
  readonly #follower: Follower;
  readonly #cleanUps: (() => void)[] = [];
  /** Of the kills and waits under way. */
  readonly #alarms = new Set<Alarm>();
  readonly #asked = new Set<Member>();
  #kills = 0;
  #state: 'following' | 'empty' | 'released' = 'following';
  #abortKill: 'running' | { error: unknown } | undefined;

  constructor(membership: Membership, { signal, killOnExit, pollMs, ...defaults }: Tracking) {
    const [finding] = membership.findings;
    this.root = finding && 'row' in finding ? finding.row : null;
    this.#membership = membership;
    this.#defaults = defaults;
    this.#follower = new Follower(membership, pollMs, () => this.#look());
    membership.exitListeners.add(() => this.#ring());

    if (killOnExit) this.#cleanUps.push(onProcessExit(() => this.killSync()));
    if (signal?.aborted) {
      this.#killOnAbort();
    } else if (signal) {
      const onAbort = (): void => this.#killOnAbort();
      signal.addEventListener('abort', onAbort, { once: true });
      this.#cleanUps.push(() => signal.removeEventListener('abort', onAbort));
    }
  }

  members(): ProcessRow[] {
    this.#look();
    return this.#rowsOf(this.#membership.live());
  }

  async kill(options?: KillOptions): Promise<KillReport> {
    const plan = this.#plan({}, options);
    return this.#run(this.#kill(plan), plan.force);
  }

  killSync(options?: KillOptions): KillReport {
    return runSync(this.#membership.system, this.#kill(this.#plan(SYNC_DEFAULTS, options)));
  }

  async wait(options?: WaitOptions): Promise<void> {
    const { signal } = checkWaitOptions(options);
    return this.#run(this.#wait(signal), signal);
  }

  release(): void {
    this.#end('released');
  }

  toJSON(): ProcessRow[] {
    this.#look();
    // A dead leader is saved too: its id is how the orphans born later will be found.
    const leaders = new Set([...this.#membership.lineages.values()].map(({ leader }) => leader));
    const members = [...this.#membership.members.values()];
    return this.#rowsOf(members.filter((member) => !member.exited || leaders.has(member)));
  }

  declare [Symbol.asyncDispose]: () => Promise<void>;

  async [ASYNC_DISPOSE](): Promise<void> {
    await this.kill();
  }

  #rowsOf(members: Member[]): ProcessRow[] {
    if (this.#state !== 'following') return [];
    const { includeRoot = true } = this.#defaults;
    return members.filter((member) => includeRoot || !member.named).map(({ row }) => ({ ...row }));
  }

  #plan(base: KillOptions, options: unknown): KillPlan {
    const { system, guard } = this.#membership;
    const plan = planKill(base, this.#defaults, checkOptions(options, killChecks(system.platform)));
    if (this.root && this.root.pid === system.pid) guard.checkRoot(system.pid, plan.includeRoot);
    return plan;
  }

  async #run<T>(steps: Steps<T>, signal: AbortSignal | undefined): Promise<T> {
    const alarm = new Alarm();
    this.#alarms.add(alarm);
    try {
      return await runAsync(this.#membership.system, steps, alarm, signal);
    } finally {
      this.#alarms.delete(alarm);
    }
  }

  #ring(): void {
    for (const alarm of this.#alarms) alarm.ring();
  }

  /** Refreshes the membership, and lets go once it is proven empty. */
  #look(): void {
    if (this.#state !== 'following') return;
    const membership = this.#membership;
    for (let passes = 0; passes < 2; passes++) {
      const known = membership.members.size;
      const wereDead = membership.live().length === 0;
      membership.refresh(this.#defaults.trustGroup ?? false);
      if (membership.live().length > 0) break;
      if (wereDead && membership.members.size === known && membership.isConclusive()) {
        if (membership.doubtful.size + membership.unseen.processes.size === 0) this.#end('empty');
        break;
      }
    }
    if (this.#kills === 0) membership.prune();
    this.#ring();
  }

  #end(state: 'empty' | 'released'): void {
    if (this.#state !== 'released') this.#state = state;
    this.#follower.stop();
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp();
    if (this.#kills === 0) this.#membership.close();
    this.#ring();
  }

  *#kill(plan: KillPlan): Steps<KillReport> {
    const membership = this.#membership;
    const startedAt = membership.system.now();
    if (this.#state === 'released') {
      return { escalated: false, durationMs: 0, containment: 'observed', processes: [] };
    }
    if (this.#state === 'empty') return new Roster(membership, plan, startedAt).conclude(true);

    this.#kills++;
    try {
      // If this fails the members that we know are still to be killed, and the proof will fail.
      unlessUnreadable(() => membership.refresh(plan.trustGroup));
      return yield* kill(new Roster(membership, plan, startedAt), plan, this.#asked);
    } finally {
      if (--this.#kills === 0) this.#asked.clear();
      if (this.#state === 'following') unlessUnreadable(() => this.#look());
      else this.#end(this.#state);
    }
  }

  #killOnAbort(): void {
    this.#abortKill = 'running';
    const settle = (outcome: { error: unknown } | undefined): void => {
      this.#abortKill = outcome;
      this.#ring();
    };
    this.kill().then(
      () => settle(undefined),
      (error: unknown) => settle({ error }),
    );
  }

  *#wait(signal: AbortSignal | undefined): Steps<void> {
    const membership = this.#membership;
    const startedAt = membership.system.now();
    for (let knownAt = startedAt; ; ) {
      if (signal?.aborted) throw abortError(signal);
      if (typeof this.#abortKill === 'object') throw this.#abortKill.error;
      const live = this.#rowsOf(membership.live());
      let failure = this.#follower.failure;
      if (live.length === 0 && !this.#abortKill) {
        failure = unlessUnreadable(() => this.#look());
        if (this.#state !== 'following' || (!failure && this.#hasOnlyRoot())) return;
      }
      const now = membership.system.now();
      if (!failure) knownAt = now;
      else if (now - knownAt > MOST_FAILING_MS) throw failure;
      const hasEvents = !failure && live.length > 0 && membership.live().every((it) => it.watched);
      if (!hasEvents) pollUntilOneLives(membership.live());
      yield hasEvents ? Number.POSITIVE_INFINITY : pollDelay(now - startedAt);
    }
  }

  /** Without `includeRoot`, the root's life is no reason to wait. */
  #hasOnlyRoot(): boolean {
    const live = this.#membership.live();
    return live.length > 0 && this.#rowsOf(live).length === 0;
  }
}

function unlessUnreadable(read: () => void): ProcessTableError | undefined {
  try {
    read();
    return undefined;
  } catch (error) {
    if (error instanceof ProcessTableError) return error;
    throw error;
  }
}
