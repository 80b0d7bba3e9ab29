import type { Look } from '../members/look.js';
import type { Member } from '../members/member.js';
import { type ClockReading, mayHaveBeenIssued } from '../members/pid-clock.js';
import type { Asked } from './asked.js';
import type { KillPlan } from './options.js';
import type { Roster } from './roster.js';

interface Turn {
  /** The polite signal goes out when all of these have exited... */
  after: Member[];
  /** ...or when this share of the grace is spent. */
  share: number;
}

type Turns = Map<Member, Turn>;

/** The nearest ancestor of each member that is among them too. They come parents first. */
function parentsAmong(members: readonly Member[]): Map<Member, Member | undefined> {
  const parents = new Map<Member, Member | undefined>();
  for (const member of members) {
    let parent = member.parent;
    while (parent && !parents.has(parent)) parent = parent.parent;
    parents.set(member, parent);
  }
  return parents;
}

function together(members: readonly Member[]): Turns {
  return new Map(members.map((member) => [member, { after: [], share: 0 }]));
}

function rootFirst(members: readonly Member[]): Turns {
  const turns = together(members);
  for (const [member, parent] of parentsAmong(members)) {
    const root = parent && (turns.get(parent)?.after[0] ?? parent);
    if (root?.isTarget) turns.set(member, { after: [root], share: 1 / 2 });
  }
  return turns;
}

/** Each level of the tree gets an equal share of the grace. */
function leavesFirst(members: readonly Member[]): Turns {
  const turns = together(members.toReversed());
  const parents = parentsAmong(members);
  let levels = 1;
  for (const [member, { share: height }] of turns) {
    const parent = parents.get(member);
    const turn = parent && turns.get(parent);
    if (!turn) continue;
    turn.after.push(member);
    turn.share = Math.max(turn.share, height + 1);
    levels = Math.max(levels, turn.share + 1);
  }
  for (const turn of turns.values()) turn.share /= levels;
  return turns;
}

const ORDERS = { together, 'root-first': rootFirst, 'leaves-first': leavesFirst };

/** Sends the polite signal, once, to each member that was born before the grace began. */
export class PoliteRound {
  readonly #roster: Roster;
  readonly #plan: KillPlan;
  readonly #startedAt: number;
  readonly #asked: Asked;
  /** Parents first. */
  readonly #members: Set<Member>;
  /** Where the kernel stood in handing out PIDs just before the first signal. */
  readonly #clock: ClockReading | null;
  #lastLook: Look;
  readonly #waiting: Turns;

  /** `asked` is shared by kills of the same tree that overlap. */
  constructor(roster: Roster, plan: KillPlan, asked: Asked) {
    this.#roster = roster;
    this.#plan = plan;
    this.#asked = asked;
    this.#startedAt = roster.membership.system.now();
    this.#members = new Set(roster.live());
    this.#waiting = ORDERS[plan.order]([...this.#members]);
    this.#lastLook = roster.membership.look;
    this.#clock = roster.membership.system.pidClock();
  }

  /** Signals those whose turn has come, and returns the time of the next turn. */
  advance(now: number): number {
    this.#addOverlooked();
    // A stopped process neither runs its handler nor, on Linux, dies of the default action. Those
    // go first, and children before parents: a death that orphans a group with a stopped process in
    // it makes the kernel send the whole group SIGHUP.
    for (const member of [...this.#members].filter(({ isStopped }) => isStopped).reverse()) {
      this.#offer(member, now);
      if (this.#roster.denied.has(member)) continue;
      if (member.signal('SIGCONT') !== 'failed') member.isStopped = false;
    }
    let next = Number.POSITIVE_INFINITY;
    for (const member of this.#waiting.keys()) next = Math.min(next, this.#offer(member, now));
    return next;
  }

  /** Those born during the grace are mostly helpers that clean up, and are left to finish. */
  #addOverlooked(): void {
    const { look } = this.#roster.membership;
    if (look === this.#lastLook || !this.#clock) return;
    this.#lastLook = look;
    for (const member of this.#roster.live()) {
      if (this.#members.has(member)) continue;
      if (mayHaveBeenIssued(member.pid, this.#clock, look.clockAfter)) continue;
      this.#members.add(member);
      this.#waiting.set(member, { after: [], share: 0 });
    }
  }

  /** Signals the member if its turn has come. If that is yet to come, returns when. */
  #offer(member: Member, now: number): number {
    const turn = this.#waiting.get(member);
    if (turn) {
      const due = this.#startedAt + (turn.share === 0 ? 0 : turn.share * this.#plan.graceMs);
      if (now < due && !turn.after.every(({ exited }) => exited)) return due;
      if (this.#ask(member)) this.#waiting.delete(member);
    }
    return Number.POSITIVE_INFINITY;
  }

  /** False if it has to be tried again. */
  #ask(member: Member): boolean {
    if (this.#asked.has(member)) return true;
    const delivery = this.#roster.signal(member, this.#plan.killSignal);
    if (delivery === 'sent') this.#asked.add(member);
    return delivery !== 'failed';
  }
}
