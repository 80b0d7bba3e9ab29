import { attempt } from '../core/attempt.js';
import type { LedGroup } from '../members/led-group.js';
import type { Member } from '../members/member.js';
import { mayHaveBeenIssued } from '../members/pid-clock.js';
import { isKeeper } from '../system/rules.js';
import type { PidClock } from '../system/system.js';
import type { Asked } from './asked.js';
import { Freeze } from './freeze.js';
import type { KillPlan } from './options.js';
import type { Roster } from './roster.js';
import { AT_ONCE, assignTurns, type Turn, type Turns } from './turns.js';

/**
 * Sends the polite signal once to each member, except to helpers, which are left to do their
 * clean-up. A helper is a process that its parent may have started in answer to the signal: the
 * parent catches, ignores or blocks that signal, and got it before the helper was born. The
 * children of a helper are helpers too.
 */
export class PoliteRound {
  readonly #roster: Roster;
  readonly #plan: KillPlan;
  readonly #startedAt: number;
  readonly #asked: Asked;
  /** The members that have had the signal or are waiting for it, which excludes helpers. */
  readonly #members = new Set<Member>();
  #waiting: Turns = new Map();
  /** How many entries of `roster.doomed` have been given a turn or found to be helpers. */
  #judgedCount = 0;
  /** The ids of the groups that have had the signal as groups. */
  readonly #askedGroups = new Set<number | null>();
  /**
   * The members that may be answering the signal, each with the PID clock from just before it could
   * have got it. Children born after that are helpers. With null, all its children are.
   */
  readonly #answering = new Map<Member, PidClock | null>();

  /** `asked` is shared by kills of the same tree that overlap. */
  constructor(roster: Roster, plan: KillPlan, asked: Asked) {
    this.#roster = roster;
    this.#plan = plan;
    this.#asked = asked;
    this.#startedAt = roster.membership.system.now();
  }

  /** Signals those whose turn has come, and returns the time of the next turn. */
  advance(now: number): number {
    const hasBegun = this.#judgedCount > 0;
    if (hasBegun) this.#addNewcomers();
    const ask = (freeze?: Freeze): void => {
      this.#addNewcomers();
      this.#ask(this.#due(now), freeze);
    };
    const needsSignal = (member: Member): boolean => !member.exited && !this.#asked.has(member);
    const due = hasBegun ? this.#due(now) : this.#roster.doomed;
    // Freeze first. Otherwise a member could fork after the last look and then die of the signal,
    // leaving an orphan that we never saw.
    if (due.some(needsSignal)) Freeze.during(this.#roster, ask);
    else ask();
    let next = Number.POSITIVE_INFINITY;
    for (const turn of this.#waiting.values()) {
      if (!this.#hasCome(turn, now)) next = Math.min(next, this.#latestTimeOf(turn));
    }
    return next;
  }

  #latestTimeOf({ share, ifEndlessMs }: Turn): number {
    const { graceMs } = this.#plan;
    if (share === 0) return this.#startedAt;
    return this.#startedAt + (Number.isFinite(graceMs) ? share * graceMs : ifEndlessMs);
  }

  #hasCome(turn: Turn, now: number): boolean {
    return now >= this.#latestTimeOf(turn) || turn.after.every(({ exited }) => exited);
  }

  #due(now: number): Member[] {
    const due: Member[] = [];
    for (const [member, turn] of this.#waiting) if (this.#hasCome(turn, now)) due.push(member);
    return due;
  }

  #addNewcomers(): void {
    const roster = this.#roster;
    const isFirst = this.#judgedCount === 0;
    const newcomers = roster.doomed.slice(this.#judgedCount).filter(({ exited }) => !exited);
    this.#judgedCount = roster.doomed.length;
    if (isFirst) this.#waiting = assignTurns(roster, this.#plan.order);
    for (const member of newcomers) {
      const turn = isFirst ? this.#waiting.get(member) : this.#turnOf(member);
      if (turn) {
        this.#members.add(member);
        this.#waiting.set(member, turn);
      } else {
        this.#answering.set(member, null);
        this.#asked.addHelper(member);
      }
    }
  }

  /**
   * When a newcomer gets the signal. Undefined if it gets none: it is a helper, or it may have had
   * the signal already through its group and survived it.
   */
  #turnOf(newcomer: Member): Turn | undefined {
    const { look, traces } = this.#roster.membership;
    const isInAskedGroup = this.#askedGroups.has(newcomer.row.pgid);
    if (isInAskedGroup && this.#roster.mayHeed(newcomer)) return undefined;
    const parent = newcomer.parent?.pid === newcomer.row.ppid ? newcomer.parent : undefined;
    if (parent && !this.#members.has(parent)) return undefined;
    // The newcomer's `ppid` may be only an adopter. Its real parent is then some member that bears
    // the same mark, or any member at all if the newcomer inherited no mark.
    const source = traces?.sourceOf(newcomer) ?? newcomer;
    const mayBeParent = (member: Member): boolean =>
      [parent, source].includes(member) || [newcomer, traces?.sourceOf(member)].includes(source);
    const isHelper = [...this.#answering].some(
      ([member, clock]) =>
        mayBeParent(member) && (!clock || mayHaveBeenIssued(newcomer.pid, clock, look.clockAfter)),
    );
    return isHelper ? undefined : ((parent && this.#waiting.get(parent)) ?? AT_ONCE);
  }

  #ask(due: readonly Member[], freeze: Freeze | undefined): void {
    const roster = this.#roster;
    const unasked = new Set(due);
    // One reading of the PID clock serves for all stopped members, which cannot fork. A running
    // member can, so the clock is read again just before its signal.
    let frozenAt: PidClock | null | undefined;
    const readClock = (): PidClock | null => roster.membership.system.pidClock();
    const readClockOnce = (): PidClock | null => (frozenAt ??= readClock());
    // A member that we signal now may pass the signal on to one whose turn is later, so from now on
    // that one may be answering it too.
    for (const member of due.length > 0 ? this.#waiting.keys() : []) {
      if (!unasked.has(member)) this.#noteAnswering(member, readClockOnce);
    }
    // Keepers among the members go first, innermost first. A keeper takes its own signal to mean
    // that its whole tree is being signalled from outside. It must know that before its parent, a
    // stand-in or an owner, gets our signal and has the keeper ask the tree a second time.
    for (const member of due.filter(({ row }) => isKeeper(row)).reverse()) {
      if (unasked.delete(member)) this.#signal(member, readClock);
    }
    // A stopped process neither runs its handler nor, on Linux, dies of the default action, so each
    // is signalled and then continued. Stopped members go before running ones, and children before
    // parents: if a death orphans a group that still has a stopped process, the kernel sends the
    // whole group SIGHUP.
    for (const member of roster
      .live()
      .filter(({ isStopped }) => isStopped)
      .reverse()) {
      if (unasked.delete(member)) this.#signal(member, readClockOnce);
      if (freeze?.thaw(member) || roster.denied.has(member)) continue;
      if (member.signal('SIGCONT') !== 'failed') member.isStopped = false;
    }
    for (const group of unasked.size > 0 ? (freeze?.groups() ?? []) : []) {
      for (const member of this.#signalGroup(group, unasked)) unasked.delete(member);
    }
    for (const member of unasked) this.#signal(member, readClock);
  }

  /**
   * Signals a group whose members were left running. They could fork between two signals to single
   * members, but not during one signal to the whole group. Returns the members that it reached.
   */
  #signalGroup(group: LedGroup, unasked: ReadonlySet<Member>): Member[] {
    const roster = this.#roster;
    const { system, look } = roster.membership;
    const members = look.withholds ? [] : roster.seenIn(group);
    // Signal the group only if every member in it is due and accepts signal 0, since a group signal
    // hides denials. Never with `spare`, which has not been asked about a process born just now.
    const isDue = (it: Member): boolean =>
      (unasked.has(it) && !this.#asked.has(it) && it.signal(0) === 'sent') || it.exited;
    if (this.#plan.spare || members.length === 0 || !members.every(isDue)) return [];
    for (const member of members) this.#noteAnswering(member, () => system.pidClock());
    if (roster.signalGroup(group, this.#plan.killSignal) !== 'sent') return [];
    this.#askedGroups.add(group.id);

    const pids = members.map(({ pid }) => pid);
    const rows = attempt(() => system.read({ scope: 'pids', pids })).value?.rows ?? [];
    const leavers = new Set(rows.filter(({ pgid }) => pgid !== group.id).map(({ pid }) => pid));
    const reached = members.filter(({ pid }) => !leavers.has(pid));
    for (const member of reached) {
      this.#asked.add(member);
      this.#waiting.delete(member);
    }
    return reached;
  }

  /**
   * Notes that the member's children may be helpers from now on. A member that was already asked
   * always counts: someone else may have sent it a different signal from ours, which it does catch.
   */
  #noteAnswering(member: Member, readClock: () => PidClock | null): void {
    if (this.#answering.has(member)) return;
    const mayAnswer = this.#asked.has(member) || this.#roster.mayHeed(member);
    if (mayAnswer) this.#answering.set(member, readClock());
  }

  /** A member stays waiting if its signal could not be tried. */
  #signal(member: Member, readClock: () => PidClock | null): void {
    this.#noteAnswering(member, readClock);
    const wasAsked = this.#asked.has(member);
    const delivery = wasAsked ? undefined : this.#roster.signal(member, this.#plan.killSignal);
    if (delivery === 'sent') this.#asked.add(member);
    if (delivery !== 'failed') this.#waiting.delete(member);
  }
}
