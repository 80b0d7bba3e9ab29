// The life of an owned tree: its members are followed until none is left, or until it is released.
import { attempt } from '../core/attempt.js';
import type { KillPlan } from '../kill/options.js';
import { Follower } from '../members/follower.js';
import { type Member, parentsFirst } from '../members/member.js';
import { type Concern, type Membership, type Occupancy, UNSHARED } from '../members/membership.js';
import type { Container, Offer } from '../system/container.js';
import { Alarm, runAsync, type Steps } from '../system/steps.js';
import type { System } from '../system/system.js';

/** Where the members of a tree come from. */
export interface MemberSource {
  system: System;
  /** Given if the tree is to wait for a container, which another library's spawn will bring. */
  offer: (() => Offer) | undefined;
  /** Called once, when the members are first needed. */
  collect(): Membership;
  pollMs(): number;
}

type State = 'following' | 'empty' | 'released';

export class Following {
  /** Those that the tree lists and waits for. */
  readonly concern: Concern;
  container: Container | undefined;
  readonly #source: MemberSource;
  readonly #plan: KillPlan;
  readonly #cleanUps: (() => void)[] = [];
  /** Of the kills and waits under way. */
  readonly #alarms = new Set<Alarm>();
  #membership: Membership | undefined;
  #follower: Follower | undefined;
  #state: State = 'following';
  #kills = 0;

  constructor(source: MemberSource, plan: KillPlan) {
    this.#source = source;
    this.#plan = plan;
    this.concern = {
      counts: (member) => plan.includeRoot || !member.isPartOfRoot,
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

  /** The offer that no spawn has taken up yet. */
  get pendingOffer(): Offer | undefined {
    return this.container ? undefined : this.#source.offer?.();
  }

  /** The live members that count, as of the last look. */
  awaited(): Member[] {
    return this.#membership?.live().filter(this.concern.counts) ?? [];
  }

  /** Collects the members if that has not been done, and keeps them fresh from then on. */
  follow(): Membership {
    if (this.#membership) return this.#membership;
    const membership = this.#source.collect();
    this.#membership = membership;
    this.#mark(membership);
    this.#follower = new Follower(membership, this.#source.pollMs(), (shareSince) => {
      // A kill takes looks of its own, and one more when it ends.
      if (!this.isBeingKilled) this.lookAndRing(shareSince);
    });
    membership.onExit(() => this.ring());
    return membership;
  }

  /** Where the kernel holds the tree, it can answer without anything being read. */
  askKernel(): Occupancy {
    const { container } = this;
    const isEmpty = container?.containment === 'kernel' && container.isEmpty();
    // Asking may have shown that the container is lost.
    if (container?.containment !== 'kernel') return 'unknown';
    return isEmpty ? 'empty' : 'occupied';
  }

  /** Ends a tree that the kernel says has emptied before its members were ever needed. */
  endIfNeverNeeded(): void {
    const isUnread = this.#state === 'following' && !this.#membership;
    if (isUnread && this.askKernel() === 'empty') this.end('empty');
  }

  /** Takes a fresh look, and lets go if that proves the tree empty. */
  look(shareSince: number): void {
    this.pendingOffer?.catchUp();
    if (this.pendingOffer) return;
    this.endIfNeverNeeded();
    if (this.#state !== 'following') return;
    const isFirstLook = !this.#membership;
    const membership = this.follow();
    if (isFirstLook && this.awaited().length > 0) return;
    membership.settle(this.concern, {
      trustGroup: this.#plan.trustGroup,
      isThorough: false,
      shareSince,
    });
    if (this.#isProvenEmpty()) this.end('empty');
    if (this.isBeingKilled) return;
    membership.forgetPast();
    this.#mark(membership);
  }

  // A wait's own looks do not ring: two waits would wake each other and starve the event loop.
  lookAndRing(shareSince: number): void {
    try {
      this.look(shareSince);
    } finally {
      this.ring();
    }
  }

  /** Has the kills and waits under way think again. */
  ring(): void {
    for (const alarm of this.#alarms) alarm.ring();
  }

  /** Runs steps that are to be woken whenever the tree changes. */
  async run<T>(steps: Steps<T>, signal: AbortSignal | undefined): Promise<T> {
    const alarm = new Alarm();
    this.#alarms.add(alarm);
    try {
      return await runAsync(this.#source.system, steps, alarm, signal);
    } finally {
      this.#alarms.delete(alarm);
    }
  }

  /** Until `endKill`, no member is forgotten and no handle is closed, even if the tree ends. */
  beginKill(): void {
    this.#kills++;
  }

  endKill(): void {
    this.#kills--;
    if (this.#state !== 'following') this.end(this.#state);
    else if (this.#isProvenEmpty()) this.end('empty');
    else attempt(() => this.lookAndRing(UNSHARED));
  }

  /** Runs `cleanUp` once the tree is empty or released. */
  atEnd(cleanUp: () => void): void {
    if (this.#state === 'following') this.#cleanUps.push(cleanUp);
    else cleanUp();
  }

  end(state: Exclude<State, 'following'>): void {
    if (this.#state !== 'released') this.#state = state;
    this.#follower?.stop();
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp();
    if (!this.isBeingKilled) this.#membership?.close();
    this.ring();
  }

  /**
   * Marks the members, so that a daemon which detaches between two looks is found. Each gets its
   * parent's mark, so that the root's saved token leads to all. A keeper has marked its command.
   */
  #mark({ traces, container }: Membership): void {
    if (!traces || container) return;
    const spared = new Set<Member | undefined>();
    for (const member of parentsFirst(this.awaited())) {
      if (spared.has(member.parent) || this.#maySpare(member)) spared.add(member);
      if (spared.has(member)) traces.markApart(member);
      else traces.mark(member, member.parent);
    }
  }

  /** If `spare` throws, it will do so again in a kill, where someone can hear of it. */
  #maySpare({ row }: Member): boolean {
    try {
      return this.#plan.spare?.(row) ?? false;
    } catch {
      return true;
    }
  }

  /** Unlike a kill, a tree goes on following a group that it cannot prove to be its own. */
  #isProvenEmpty(): boolean {
    const membership = this.#membership;
    return membership?.occupancy() === 'empty' && membership.unaccounted().length === 0;
  }
}
