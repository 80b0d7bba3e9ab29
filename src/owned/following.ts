// Who is in an owned tree, kept fresh until none is left or it is released. life.ts adds the kills.
import { attempt } from '../core/attempt.js';
import type { ProcessRow } from '../core/rows.js';
import type { Signal } from '../core/signals.js';
import { Asked } from '../kill/asked.js';
import { type KillOptions, type KillPlan, planKill } from '../kill/options.js';
import { Follower } from '../members/follower.js';
import type { Member } from '../members/member.js';
import { type Concern, type Membership, type Occupancy, UNSHARED } from '../members/membership.js';
import type { Container, Standing } from '../system/container.js';
import { nextTick } from '../system/originals.js';
import type { Reads } from '../system/reads.js';
import { Alarm, runAsync, type Steps } from '../system/steps.js';
import type { System } from '../system/system.js';
import type { Cause } from './kill-log.js';
import { type Census, type Measure, Meter } from './meter.js';
import { Sparing } from './sparing.js';

/** What a tree is made from. */
export interface TreeSource {
  system: System;
  /** Checked options for every kill. */
  defaults: KillOptions;
  container: Container | undefined;
  /** The row of the first process. Read at each use, as a container may learn it late. */
  root(): ProcessRow | null;
  /** Called once, when the members are first needed. */
  collect(): Membership;
  pollMs(): number;
  /**
   * The cause of the tree's end, if the container has seen one: a time-out, or the command's exit.
   */
  causeInContainer(): Cause | undefined;
}

type State = 'following' | 'empty' | 'released';

const MOST_LOOKS_TO_MEASURE = 4;

export class Following {
  /**
   * The members that the tree lists and waits for: all, or all but the root under `includeRoot:
   * false`.
   */
  readonly concern: Concern;
  readonly source: TreeSource;
  readonly system: System;
  readonly container: Container | undefined;
  readonly defaults: KillPlan;
  readonly sparing: Sparing;
  readonly meter: Meter;
  /** Who has been asked to end by the kills under way. */
  protected asked = new Asked();
  readonly #cleanUps: (() => void)[] = [];
  /** One alarm for each kill or wait that is under way. */
  readonly #alarms = new Set<Alarm>();
  #membership: Membership | undefined;
  #follower: Follower | undefined;
  #state: State = 'following';
  #kills = 0;

  constructor(source: TreeSource) {
    this.source = source;
    this.system = source.system;
    this.container = source.container;
    this.defaults = planKill(source.defaults);
    this.sparing = new Sparing(this.defaults);
    this.meter = new Meter(source.system);
    this.concern = {
      counts: (member) => this.defaults.includeRoot || !member.isPartOfRoot,
      covers: () => true,
    };
  }

  get state(): State {
    return this.#state;
  }

  /** Undefined until the members are first needed. */
  get membership(): Membership | undefined {
    return this.#membership;
  }

  get isBeingKilled(): boolean {
    return this.#kills > 0;
  }

  get hasLookFailed(): boolean {
    return this.#follower?.failure !== undefined;
  }

  /** The live members that count, as of the last look. */
  awaited(concern = this.concern): Member[] {
    return this.#membership?.live().filter(concern.counts) ?? [];
  }

  /** Copies of the rows of those `members` that the tree lists. Empty once the tree has ended. */
  rowsOf(members: readonly Member[] = []): ProcessRow[] {
    if (this.#state !== 'following') return [];
    return members.filter(this.concern.counts).map(({ row }) => ({ ...row }));
  }

  members(shareSince = UNSHARED): ProcessRow[] {
    this.lookAndRing(shareSince);
    return this.rowsOf(this.#membership?.live());
  }

  /** The members as of the last look. */
  census(): Census {
    const inSight = this.#membership?.all().filter((member) => member.isInSight);
    const keeperPid = this.#state === 'following' ? this.container?.keeperPid : undefined;
    return { members: this.rowsOf(inSight), keeperPid };
  }

  /**
   * Takes a fresh look, and measures the members that it found. Those are returned as `members`.
   */
  *measure(shareSince = UNSHARED): Reads<Measure & { members: Member[] }> {
    for (let looks = 1; ; looks++) {
      const processes = this.meter.count(this.members(looks === 1 ? shareSince : UNSHARED));
      const members = this.awaited();
      const read = yield* this.meter.measure(() => this.census());
      const measure = { ...read, members, cpuTimeMs: this.cpuTimeMs() };
      if (measure.processes > 0 || processes === 0) return measure;
      // All have exited since the look, but may have left children, so zero would be a guess.
      if (looks === MOST_LOOKS_TO_MEASURE) {
        return { ...measure, processes, withheld: ['footprintBytes'] };
      }
    }
  }

  /** The highest total of CPU time known so far. It reads no process. */
  cpuTimeMs(): number {
    return Math.max(this.meter.cpuTimeMs, this.container?.cpuTimeMs() ?? 0);
  }

  /** Collects the members if that has not been done, and keeps them fresh from then on. */
  follow(): Membership {
    if (this.#membership) return this.#membership;
    const membership = this.source.collect();
    this.#membership = membership;
    // During a kill, the kill itself decides who is spared, and tells the container.
    if (!this.isBeingKilled) this.#review(membership);
    this.#follower = new Follower(membership, this.source.pollMs(), (shareSince) => {
      // A kill takes looks of its own, and one more when it ends.
      if (!this.isBeingKilled) this.lookAndRing(shareSince);
    });
    membership.onExit(() => this.ring());
    return membership;
  }

  /**
   * Asks a container with `kernel` containment whether anyone is left, which needs no look.
   * Otherwise `unknown`.
   */
  askKernel(): Occupancy {
    const { container } = this;
    const isEmpty = container?.containment === 'kernel' && container.isEmpty();
    // Asking may have shown that the container is lost.
    if (container?.containment !== 'kernel') return 'unknown';
    return isEmpty ? 'empty' : 'occupied';
  }

  /**
   * Ends the tree without a look, if its members were never collected and its container has proved
   * it empty.
   */
  endIfNeverNeeded(): void {
    const isUnread = this.#state === 'following' && !this.#membership;
    const isEmpty = this.container?.stage === 'empty' && this.container.containment === 'kernel';
    if (isUnread && isEmpty) this.end('empty');
  }

  /** Takes a fresh look, and ends the tree if that proves it empty. */
  look(shareSince: number, concern = this.concern): void {
    this.container?.catchUp();
    if (this.container?.stage === 'pending') return;
    this.endIfNeverNeeded();
    if (this.#state !== 'following') return;
    const isFirstLook = !this.#membership;
    const membership = this.follow();
    // Collecting the members was a look already. But under a keeper that first look does not search
    // for orphans that went to another adopter, so a second one is needed.
    const isKept = this.container?.containment === 'kernel';
    if (isFirstLook && !isKept && this.awaited(concern).length > 0) return;
    // Spared members keep the container occupied, so only a thorough look can prove that the rest
    // are gone.
    const isThorough = concern !== this.concern && this.sparing.isAnySpared;
    try {
      membership.settle(concern, { trustGroup: this.defaults.trustGroup, isThorough, shareSince });
    } catch (error) {
      this.#follower?.lookAgainSoon();
      throw error;
    }
    if (this.#isProvenEmpty()) this.end('empty');
    if (!this.isBeingKilled) membership.forgetPast();
    this.#review(membership);
  }

  // Looks, and wakes the kills and waits. A wait uses plain `look`: if its looks rang, two waits
  // would wake each other for ever and starve the event loop.
  lookAndRing(shareSince: number): void {
    try {
      this.look(shareSince);
    } finally {
      this.ring();
    }
  }

  /** Wakes the kills and waits under way, so that they check the tree again. */
  ring(): void {
    for (const alarm of this.#alarms) alarm.ring();
  }

  /** Runs steps that are to be woken whenever the tree changes. */
  async run<T>(steps: Steps<T>, signal?: AbortSignal): Promise<T> {
    const alarm = new Alarm();
    this.#alarms.add(alarm);
    try {
      const result = await runAsync(this.system, steps, alarm, signal);
      // The command's `child` gets the container's news on the next tick. Let that happen before
      // the caller resumes.
      if (this.container) await new Promise((resolve) => nextTick(resolve));
      return result;
    } finally {
      this.#alarms.delete(alarm);
    }
  }

  /**
   * Returns a test of whether a process has had `signal` already, from a kill of a larger tree that
   * holds our container.
   */
  askedFromOutside(signal: Signal): (row: ProcessRow) => boolean {
    const wasAsked = this.container?.claim(signal) ?? (() => false);
    if (!this.isBeingKilled) this.container?.unclaim();
    return wasAsked;
  }

  /** Runs `cleanUp` once the tree is empty or released. */
  atEnd(cleanUp: () => void): void {
    if (this.#state === 'following') this.#cleanUps.push(cleanUp);
    else cleanUp();
  }

  whenAborted(signal: AbortSignal, listener: () => void): void {
    if (signal.aborted) {
      listener();
      return;
    }
    // If a listener returns a promise, Node throws its rejection as an uncaught error.
    const onAbort = (): void => void listener();
    signal.addEventListener('abort', onAbort, { once: true });
    this.atEnd(() => signal.removeEventListener('abort', onAbort));
  }

  end(state: Exclude<State, 'following'>): void {
    if (this.#state !== 'released') this.#state = state;
    this.#follower?.stop();
    this.container?.release();
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp();
    if (!this.isBeingKilled) this.#membership?.close();
    this.ring();
  }

  /** Until `endKill`, no member is forgotten and no handle is closed, even if the tree ends. */
  protected beginKill(): void {
    this.#kills++;
  }

  protected endKill(): void {
    if (--this.#kills === 0) this.container?.unclaim();
    if (this.#state !== 'following') this.end(this.#state);
    else if (this.#isProvenEmpty()) this.end('empty');
    else attempt(() => this.lookAndRing(UNSHARED));
  }

  /**
   * Sends the container each member's standing, so that it can end the tree as we would if we are
   * blocked or die.
   */
  protected tellContainer(): void {
    if (!this.container) return;
    const members = this.#membership?.all() ?? [];
    const asked = this.isBeingKilled ? this.asked : undefined;
    this.sparing.admit(members.filter(this.concern.counts));
    const standings = new Map<string, Standing>();
    for (const member of members) {
      const { startToken } = member.row;
      if (this.sparing.has(member)) standings.set(startToken, 'spared');
      else if (asked?.has(member)) standings.set(startToken, 'asked');
      else if (asked || this.defaults.spare) standings.set(startToken, 'owed');
    }
    this.container.tell(standings);
  }

  #review(membership: Membership): void {
    if (this.#state !== 'following') return;
    const members = membership.all().filter(this.concern.counts);
    if (!this.isBeingKilled) this.sparing.review(membership, members);
    this.tellContainer();
  }

  /**
   * Doubtful suspects count here, though a kill does not wait for them: a tree goes on following a
   * group that it cannot prove to be its own.
   */
  #isProvenEmpty(): boolean {
    const membership = this.#membership;
    return membership?.occupancy() === 'empty' && membership.unaccounted().length === 0;
  }
}
