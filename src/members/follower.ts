import { attempt } from '../core/attempt.js';
import type { ProcessTableError } from '../core/errors.js';
import type { System } from '../system/system.js';
import { type Births, BirthWatch } from './births.js';
import type { Membership } from './membership.js';
import { isEstimate } from './pid-clock.js';

/** The longest pause between polls, unless the caller says otherwise. */
export const DEFAULT_POLL_MS = 250;

// Most trees fork in their first moments, so the polls start this close and spread out with age.
const FIRST_POLL_MS = 2;
const AGE_PER_POLL = 8;
// However large the table or busy the tree, looking at it takes at most this share of the time.
const DUTY = 0.05;
// Without the kernel's PID clock, a look proves that a group is ours for only a little longer than
// this.
const LONGEST_POLL_WITHOUT_CLOCK_MS = 1000;
// Trying this many new PIDs costs about as much as one look.
const PIDS_PER_LOOK = 64;
// Polls that are due together give the event loop a turn after this long.
const LONGEST_TICK_MS = 10;

const NEVER = Number.POSITIVE_INFINITY;

/** The one timer of all followed trees. It reads each newborn once, for all of them. */
class Poller {
  static readonly #bySystem = new WeakMap<System, Poller>();
  readonly #system: System;
  readonly #followers = new Set<Follower>();
  #births: BirthWatch | undefined;
  #dueAt = NEVER;
  #cancel: (() => void) | undefined;

  private constructor(system: System) {
    this.#system = system;
  }

  static of(system: System): Poller {
    const poller = Poller.#bySystem.get(system) ?? new Poller(system);
    Poller.#bySystem.set(system, poller);
    return poller;
  }

  add(follower: Follower, membership: Membership): void {
    this.#births ??= new BirthWatch(this.#system, membership.look);
    this.#followers.add(follower);
  }

  delete(follower: Follower): void {
    this.#followers.delete(follower);
    if (this.#followers.size > 0) return;
    this.#cancel?.();
    this.#dueAt = NEVER;
    this.#births = undefined;
  }

  tickBy(time: number): void {
    if (time >= this.#dueAt) return;
    this.#dueAt = time;
    this.#cancel?.();
    this.#cancel = this.#system.setTimer(time - this.#system.now(), () => this.#tick(), false);
  }

  #tick(): void {
    this.#dueAt = NEVER;
    const followers = [...this.#followers];
    const mostPids = PIDS_PER_LOOK * followers.filter(({ polls }) => polls).length;
    const births = attempt(() => this.#births?.take(mostPids)).value;
    for (const follower of followers) follower.hearOf(births ?? null);
    const beganAt = this.#system.now();
    // The most overdue first, so that a tick which runs out of time starves nobody.
    for (const follower of followers.sort((a, b) => a.dueAt - b.dueAt || 0)) {
      if (this.#system.now() - beganAt > LONGEST_TICK_MS) break;
      follower.pollIfNearlyDue(beganAt);
    }
    let dueAt = NEVER;
    for (const follower of this.#followers) dueAt = Math.min(dueAt, follower.dueAt);
    this.tickBy(dueAt);
  }
}

/** Keeps a membership fresh, by polls and at each exit. It never keeps the event loop alive. */
export class Follower {
  /** Why the last look failed, if it did. */
  failure: ProcessTableError | undefined;
  dueAt = NEVER;
  readonly #membership: Membership;
  readonly #poller: Poller;
  readonly #pollMs: number;
  readonly #look: (shareSince: number) => void;
  readonly #startedAt: number;
  readonly #stopListening: () => void;
  /**
   * The earliest tick that may run the next poll. Polling early lets all trees share their ticks.
   */
  #earliestAt = NEVER;
  /** No poll comes before this time, which holds the cost of looking to `DUTY`. */
  #restedAt = 0;
  #isOutdated = false;
  #isStopped = false;

  /**
   * `look` refreshes the membership, and may share a look that began after the time it is given.
   * With a `pollMs` of Infinity only exits lead to a look.
   */
  constructor(membership: Membership, pollMs: number, look: (shareSince: number) => void) {
    const { system } = membership;
    const mustHurry = system.rules.hasGroups && isEstimate(membership.look.clockBefore);
    this.#membership = membership;
    this.#pollMs =
      mustHurry && pollMs < NEVER ? Math.min(pollMs, LONGEST_POLL_WITHOUT_CLOCK_MS) : pollMs;
    this.#look = look;
    this.#startedAt = system.now();
    this.#poller = Poller.of(system);
    this.#poller.add(this, membership);
    this.#stopListening = membership.onExit(() => {
      this.#isOutdated = true;
      this.#pollWithin(0);
    });
    this.#pollWithin(membership.live().length === 0 ? 0 : this.#pause());
  }

  get polls(): boolean {
    return this.#pollMs < NEVER;
  }

  stop(): void {
    this.#isStopped = true;
    this.#stopListening();
    this.#poller.delete(this);
  }

  /**
   * Call it after a look has failed. The exit that led to that look may have been the last, so no
   * event would cause another.
   */
  lookAgainSoon(): void {
    this.#isOutdated = true;
    this.#pollWithin(DEFAULT_POLL_MS);
  }

  /**
   * Notes whether these births call for a look. Null means that the births are unknown, which
   * always does.
   */
  hearOf(births: Births | null): void {
    if (this.#isOutdated || !this.polls) return;
    this.#isOutdated = !births || this.#membership.isOutdatedBy(births);
    if (births && !this.#isOutdated) this.#membership.traces?.noteTried(births);
  }

  pollIfNearlyDue(tickAt: number): void {
    if (this.#isStopped || tickAt < this.#earliestAt) return;
    const { system } = this.#membership;
    const beganAt = system.now();
    const live = this.#membership.live();
    for (const member of live) if (!member.watched) member.poll();
    const mustLook = this.#isOutdated || this.failure || live.length === 0;
    this.#isOutdated = false;
    this.dueAt = NEVER;
    this.#earliestAt = NEVER;
    if (mustLook) this.failure = attempt(() => this.#look(tickAt)).failure;
    this.#isOutdated ||= !this.#membership.look.reading.settled;
    this.#restedAt = beganAt + (system.now() - beganAt) / DUTY;
    this.#pollWithin(this.#pause());
  }

  #pause(): number {
    // With no live member there will be no exit event, so even a tree that does not poll must do so
    // until it is proven empty.
    const isProofAwaited = !this.polls && this.#membership.live().length === 0;
    if (!this.polls && !isProofAwaited) return NEVER;
    const age = this.#membership.system.now() - this.#startedAt;
    const longest = isProofAwaited ? DEFAULT_POLL_MS : this.#pollMs;
    return Math.min(Math.max(age / AGE_PER_POLL, FIRST_POLL_MS), longest);
  }

  #pollWithin(ms: number): void {
    if (this.#isStopped) return;
    const now = this.#membership.system.now();
    const restedAt = Math.min(this.#restedAt, now + this.#pollMs);
    this.#earliestAt = Math.min(this.#earliestAt, Math.max(now + ms / 2, restedAt));
    this.dueAt = Math.min(this.dueAt, Math.max(now + ms, restedAt));
    this.#poller.tickBy(this.dueAt);
  }
}
