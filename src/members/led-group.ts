import type { ProcessRow } from '../core/rows.js';
import type { Signal } from '../core/signals.js';
import type { Claim } from '../core/target.js';
import { startOf } from '../core/token.js';
import { clockAtBirth } from '../identity/birth-clock.js';
import type { Delivery, System } from '../system/system.js';
import type { Look } from './look.js';
import type { Member } from './member.js';
import { type ClockReading, mayHaveBeenIssued } from './pid-clock.js';

/** `doubtful`: its leader is gone, and nothing proves that the id has not changed hands. */
type Standing = 'ours' | 'doubtful' | 'ended';

/** What we knew when the id was last proven to be ours. */
interface Proof {
  clock: ClockReading;
  /**
   * If that look did not search everywhere, its wall time, and else 0. A carrier that started
   * earlier may be ours without being a witness.
   */
  unsearchedUntil: number;
}

/**
 * The group and the session that a member leads, has led or may yet lead. Both have its PID as
 * their id, and the kernel keeps that number from reuse while anyone carries it, so one proof of
 * continuity covers both.
 */
export class LedGroup {
  readonly id: number;
  /** Undefined if the leader was gone before we first looked. */
  readonly leader: Member | undefined;
  /**
   * For a target, its parent when we first saw it. That may be a shell, which can put other
   * processes in the group.
   */
  readonly shellPid: number | undefined;
  standing: Standing = 'doubtful';
  /**
   * The tokens of the processes that carried the id when it was last proven ours. While one of them
   * still carries it, the id cannot have been reused.
   */
  witnesses = new Set<string>();
  readonly #system: System;
  readonly #leaderToken: string | undefined;
  #proof: Proof | undefined;
  #isTrusted = false;
  #answersToHandle = false;

  /** `gone` names the leader if that was gone before we looked. */
  constructor(system: System, id: number, leader: Member | undefined, gone?: Claim) {
    this.#system = system;
    this.id = id;
    this.leader = leader;
    this.shellPid = leader?.isTarget ? leader.row.ppid : undefined;
    this.#leaderToken = leader?.row.startToken ?? gone?.token;
    const clock = gone && clockAtBirth(system, gone);
    this.#proof = clock && { clock, unsearchedUntil: 0 };
  }

  /** Decides the standing as of a look that the leader has already observed. */
  review(look: Look, trustGroup: boolean): void {
    this.standing = this.#judge(look);
    if (this.standing === 'doubtful' && trustGroup && this.#isLeaderGone) {
      this.standing = 'ours';
      this.#isTrusted = true;
    }
    if (this.standing !== 'ours') return;
    const unsearchedUntil = look.isPartlySearched(this.id) ? look.wallTime : 0;
    this.#proof = { clock: look.clockBefore, unsearchedUntil };
    this.witnesses = new Set(look.rowsCarrying(this.id).map((row) => row.startToken));
  }

  /** Whether a process that carries the id is ours for that reason. */
  accepts(row: ProcessRow): boolean {
    return this.standing === 'ours' && !(this.#isTrusted && this.isYoungerThan(row));
  }

  /** Whether the leader is known to have started after this process. */
  isYoungerThan(row: ProcessRow): boolean {
    return this.#leaderToken !== undefined && startOf(this.#leaderToken) > startOf(row.startToken);
  }

  /** Signals the group as a group: through the leader's handle if the system can. */
  signal(signal: Signal): Delivery {
    const delivery = this.leader?.handle?.signalGroup(signal);
    if (delivery) this.#answersToHandle = true;
    // If the handle has worked before, it is missing now because the group has ended. The id may
    // then be a stranger's, so do not fall back on it.
    return delivery ?? (this.#answersToHandle ? 'gone' : this.#system.signalGroup(this.id, signal));
  }

  /**
   * True only if the leader is known to be dead. One that cannot be polled may be alive, or may
   * have lost its PID to a hidden stranger.
   */
  get #isLeaderGone(): boolean {
    return this.leader?.exited ?? true;
  }

  #judge(look: Look): Standing {
    if (this.leader?.keptItsPid) return 'ours';
    // The kernel hands out a PID only when no group or session has that id.
    if (look.row(this.id)) return 'ended';

    const carriers = look.rowsCarrying(this.id);
    if (carriers.some((row) => this.witnesses.has(row.startToken))) return 'ours';
    if (this.#isLeaderGone && carriers.length === 0 && this.#isEmpty(look)) return 'ended';

    // A pidfd reaches the group that its process led, and never a later one of the same id.
    const probe = this.leader?.handle?.signalGroup(0);
    if (probe === 'sent' || probe === 'denied') return 'ours';
    if (probe === 'gone' && this.#isInStrangersHands(look)) return 'ended';
    // The leader is known only by a token, and its group lies in someone else's session, as a
    // shell's job does. We do not know which process is that shell, so we cannot tell the leader's
    // orphans from the rest of its pipeline.
    const isUnknownJob =
      !this.leader && this.#leaderToken && carriers.some(({ sid }) => sid !== this.id);
    if (isUnknownJob && this.standing !== 'ours') return 'doubtful';
    return this.#wasNotReissued(look, carriers) ? 'ours' : 'doubtful';
  }

  #isEmpty(look: Look): boolean {
    const { settled, unreadable } = look.reading;
    if (!settled || look.isPartlySearched(this.id)) return false;
    return !unreadable.some(({ sid }) => sid === this.id) && this.signal(0) === 'gone';
  }

  /**
   * Call it after the leader's handle has shown our group to be empty. If a fresh read still finds
   * a process in a group with this id, that group is a stranger's.
   */
  #isInStrangersHands(look: Look): boolean {
    const pids = look.rowsInGroup(this.id).map((row) => row.pid);
    return this.#system.read({ scope: 'pids', pids }).rows.some((row) => row.pgid === this.id);
  }

  #wasNotReissued(look: Look, carriers: readonly ProcessRow[]): boolean {
    if (!this.#proof) return false;
    const { clock, unsearchedUntil } = this.#proof;
    const isNew = (pid: number): boolean => mayHaveBeenIssued(pid, clock, look.clockAfter);
    // No carrier is a witness, so each must have been born since the proof, or have been where that
    // look did not search. If one is neither, someone has set the kernel's PID counter by hand, and
    // the clock proves nothing.
    return (
      !isNew(this.id) && carriers.every((row) => isNew(row.pid) || row.startTime < unsearchedUntil)
    );
  }
}
