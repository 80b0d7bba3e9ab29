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
 * Sends the polite signal, once, to each member but the helpers, which are left to clean up. A
 * helper may be its parent's answer to the signal: the parent heeds that signal, and had it before
 * the birth. The children of a helper are helpers too.
 */
export class PoliteRound {
  readonly #roster: Roster;
  readonly #plan: KillPlan;
  readonly #startedAt: number;
  readonly #asked: Asked;
  /** Those that are to be asked, or have been. */
  readonly #members = new Set<Member>();
  #waiting: Turns = new Map();
  /** How many of the roster's doomed have been taken in, or left as helpers. */
  #sorted = 0;
  /** The ids of the groups that have had the signal as groups. */
  readonly #askedGroups = new Set<number | null>();
  /** Those whose children are helpers, but for any born before this reading of the PID clock. */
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
    const hasBegun = this.#sorted > 0;
    if (hasBegun) this.#addNewcomers();
    const ask = (freeze?: Freeze): void => {
      this.#addNewcomers();
      this.#ask(this.#due(now), freeze);
    };
    const needsSignal = (member: Member): boolean => !member.exited && !this.#asked.has(member);
    const due = hasBegun ? this.#due(now) : this.#roster.doomed;
    // A parent that the signal kills outright would orphan whatever it had forked since the last look.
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
    const isFirst = this.#sorted === 0;
    const newcomers = roster.doomed.slice(this.#sorted).filter(({ exited }) => !exited);
    this.#sorted = roster.doomed.length;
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

  /** Undefined for a helper, and for one that may have lived through the signal to its group. */
  #turnOf(newcomer: Member): Turn | undefined {
    const { look, traces } = this.#roster.membership;
    const isInAskedGroup = this.#askedGroups.has(newcomer.row.pgid);
    if (isInAskedGroup && this.#roster.mayHeed(newcomer)) return undefined;
    const parent = newcomer.parent?.pid === newcomer.row.ppid ? newcomer.parent : undefined;
    if (parent && !this.#members.has(parent)) return undefined;
    // It may be an orphan, even if a member has adopted it. Whoever forked it then bore its mark,
    // and may be anyone if it was born without one.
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
    // One reading serves for all that are stopped. Any other may fork at any moment, and gets its own.
    let frozenAt: PidClock | null | undefined;
    const readClock = (): PidClock | null => roster.membership.system.pidClock();
    const readClockOnce = (): PidClock | null => (frozenAt ??= readClock());
    // One whose turn is yet to come may be passed the signal by another at any time.
    for (const member of due.length > 0 ? this.#waiting.keys() : []) {
      if (!unasked.has(member)) this.#noteAnswering(member, readClockOnce);
    }
    // A keeper learns of our kill by its own signal. It has to know before a stand-in or an owner
    // passes on theirs, and it is the child of both.
    for (const member of due.filter(({ row }) => isKeeper(row)).reverse()) {
      if (unasked.delete(member)) this.#signal(member, readClock);
    }
    // A stopped process neither runs its handler nor, on Linux, dies of the default action. Those
    // go first, and children before parents: a death that orphans a group with a stopped process in
    // it makes the kernel send the whole group SIGHUP.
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
   * A job that is left running may fork between two of our signals, but not during one to its whole
   * group. Returns those that this has reached.
   */
  #signalGroup(group: LedGroup, unasked: ReadonlySet<Member>): Member[] {
    const roster = this.#roster;
    const { system, look } = roster.membership;
    const members = look.withholds ? [] : roster.seenIn(group);
    // We must know whom it reaches: a group's answer hides a denial, and `spare` has not seen a newborn.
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

  /** Someone else may have sent it another signal than ours. */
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
