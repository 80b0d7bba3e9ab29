import type { ProcessRow } from '../core/rows.js';
import type { Signal } from '../core/signals.js';
import { startOf } from '../core/token.js';
import type { Delivery, System } from '../system/system.js';
import type { Member } from './member.js';
import { type ClockReading, mayHaveBeenIssued } from './pid-clock.js';
import type { Pass } from './scanner.js';

/** `doubtful`: its leader is gone, and nothing proves that the number has not changed hands. */
export type Standing = 'ours' | 'doubtful' | 'ended';

/**
 * The group and the session whose id is a member's PID. The kernel keeps that number from reuse
 * while anyone carries it, so one proof of continuity covers both.
 */
export class Lineage {
  readonly id: number;
  /** Undefined if it was gone before we looked. */
  readonly leader: Member | undefined;
  /** Whether init may have started the leader. One that it adopts later does not count. */
  readonly mayBeJobOfInit: boolean;
  standing: Standing = 'doubtful';
  /** The tokens of those that carried the id when it was last known to be ours. */
  witnesses = new Set<string>();
  readonly #system: System;
  readonly #leaderStart: string | undefined;
  #provenAt: ClockReading | undefined;
  #trusted = false;
  #answersToHandle = false;

  constructor(system: System, id: number, leader: Member | undefined, leaderToken?: string) {
    this.#system = system;
    this.id = id;
    this.leader = leader;
    this.mayBeJobOfInit = leader?.named === true && leader.row.ppid === 1;
    this.#leaderStart = leader?.row.startToken ?? leaderToken;
  }

  /** Decides the standing as of a pass that the leader has already observed. */
  review(pass: Pass, trustGroup: boolean): void {
    this.standing = this.#judge(pass);
    if (this.standing === 'doubtful' && trustGroup) {
      this.standing = 'ours';
      this.#trusted = true;
    }
    if (this.standing !== 'ours') return;
    this.#provenAt = pass.began;
    this.witnesses = new Set(pass.carriers(this.id).map((row) => row.startToken));
  }

  /** Whether a process that carries the id is ours for that reason. */
  accepts(row: ProcessRow): boolean {
    if (this.standing !== 'ours') return false;
    if (!this.#trusted || this.#leaderStart === undefined) return true;
    return startOf(row.startToken) >= startOf(this.#leaderStart);
  }

  /** Signals the group as a group: through the leader's handle if the system can. */
  signal(signal: Signal): Delivery {
    const delivery = this.leader?.handle?.signalGroup(signal);
    if (delivery) this.#answersToHandle = true;
    // The handle is closed once the group has ended, and that is no reason to try the number.
    return delivery ?? (this.#answersToHandle ? 'gone' : this.#system.signalGroup(this.id, signal));
  }

  #judge(pass: Pass): Standing {
    if (this.leader?.keptItsPid) return 'ours';
    if (pass.get(this.id)) return 'ended'; // the number was free to be handed out again

    const carriers = pass.carriers(this.id);
    if (carriers.some((row) => this.witnesses.has(row.startToken))) return 'ours';
    // A leader that could not be asked may be alive, and may yet found the group.
    const isLeaderGone = this.leader?.exited ?? true;
    if (isLeaderGone && carriers.length === 0 && this.#isEmpty(pass)) return 'ended';

    // A pidfd reaches the group that its process led, and never a later one of the same number.
    const probe = this.leader?.handle?.signalGroup(0);
    if (probe === 'sent' || probe === 'denied') return 'ours';
    if (probe === 'gone' && this.#stillHasGroup(carriers)) return 'ended';
    return this.#wasNotReissued(pass, carriers) ? 'ours' : 'doubtful';
  }

  #isEmpty({ reading }: Pass): boolean {
    if (!reading.settled || reading.unreadable.some(({ sid }) => sid === this.id)) return false;
    return this.signal(0) === 'gone';
  }

  /** Ours being empty, a group that still has this number is a stranger's. */
  #stillHasGroup(carriers: readonly ProcessRow[]): boolean {
    const pids = carriers.filter((row) => row.pgid === this.id).map((row) => row.pid);
    return this.#system.read({ scope: 'pids', pids }).rows.some((row) => row.pgid === this.id);
  }

  #wasNotReissued(pass: Pass, carriers: readonly ProcessRow[]): boolean {
    const provenAt = this.#provenAt;
    if (!provenAt || mayHaveBeenIssued(this.id, provenAt, pass.ended)) return false;
    // None is a witness, so all should be newborn. If not, someone has set the counter by hand.
    return carriers.every((row) => mayHaveBeenIssued(row.pid, provenAt, pass.ended));
  }
}
