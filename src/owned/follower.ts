import type { ProcessTableError } from '../core/errors.js';
import type { Membership } from '../kill/membership.js';
import type { System } from '../system/system.js';
import { unlessUnreadable } from './unreadable.js';

/** The longest pause between polls, unless the caller says otherwise. */
export const DEFAULT_POLL_MS = 250;

// Most trees fork in their first moments, so the polls start this close and spread out with age.
const FIRST_POLL_MS = 2;
const AGE_PER_POLL = 8;
// However large the table or busy the tree, following it takes at most this share of the time.
const DUTY = 0.05;

// Without the kernel's PID clock, the proof that a group is ours lasts only a little longer.
const LONGEST_UNCLOCKED_POLL_MS = 1000;

function limitPause(system: System, pollMs: number): number {
  if (pollMs <= LONGEST_UNCLOCKED_POLL_MS || pollMs === Number.POSITIVE_INFINITY) return pollMs;
  return system.platform === 'win32' || system.pidClock() ? pollMs : LONGEST_UNCLOCKED_POLL_MS;
}

/** Keeps a membership fresh, by polls and at each exit. It never keeps the event loop alive. */
export class Follower {
  /** Why the last look failed, if it did. */
  failure: ProcessTableError | undefined;
  readonly #membership: Membership;
  readonly #pollMs: number;
  readonly #look: () => void;
  readonly #startedAt: number;
  #restedAt = 0;
  #dueAt = Number.POSITIVE_INFINITY;
  #sawExit = false;
  #stopped = false;
  #cancel: (() => void) | undefined;

  /** `look` refreshes the membership. With a `pollMs` of Infinity only exits lead to a look. */
  constructor(membership: Membership, pollMs: number, look: () => void) {
    this.#membership = membership;
    this.#pollMs = limitPause(membership.system, pollMs);
    this.#look = look;
    this.#startedAt = membership.system.now();
    membership.exitListeners.add(this.#onExit);
    if (membership.live().length === 0) this.#onExit();
    else this.#schedulePoll();
  }

  stop(): void {
    this.#stopped = true;
    this.#membership.exitListeners.delete(this.#onExit);
    this.#cancel?.();
  }

  readonly #onExit = (): void => {
    this.#sawExit = true;
    this.#schedule(0);
  };

  #schedulePoll(): void {
    if (this.#pollMs === Number.POSITIVE_INFINITY) return;
    const age = this.#membership.system.now() - this.#startedAt;
    this.#schedule(Math.min(Math.max(age / AGE_PER_POLL, FIRST_POLL_MS), this.#pollMs));
  }

  #schedule(delayMs: number): void {
    const { system } = this.#membership;
    const now = system.now();
    const dueAt = Math.max(now + delayMs, Math.min(this.#restedAt, now + this.#pollMs));
    if (this.#stopped || dueAt >= this.#dueAt) return;
    this.#dueAt = dueAt;
    this.#cancel?.();
    this.#cancel = system.setTimer(dueAt - now, () => this.#tick(), false);
  }

  #mayHaveChanged(): boolean {
    const live = this.#membership.live();
    if (this.#sawExit || this.failure || live.length === 0) return true;
    return live.some((member) => !member.watched) || this.#membership.mayHaveBirths();
  }

  #tick(): void {
    const { system } = this.#membership;
    const began = system.now();
    this.#dueAt = Number.POSITIVE_INFINITY;
    this.failure = unlessUnreadable(() => {
      if (!this.#mayHaveChanged()) return;
      this.#sawExit = false;
      this.#look();
    });
    this.#restedAt = began + (system.now() - began) / DUTY;
    this.#schedulePoll();
  }
}
