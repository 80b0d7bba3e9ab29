// Who gets the polite signal when.
import type { Member } from '../members/member.js';
import type { KillOrder } from './options.js';
import type { Roster } from './roster.js';

export interface Turn {
  /** The polite signal goes out when all of these have exited... */
  after: Member[];
  /** ...or when this share of the grace is spent. */
  share: number;
  /** The time to wait instead of that share, if `graceMs` is Infinity. */
  ifEndlessMs: number;
}

const NEVER = Number.POSITIVE_INFINITY;
const HALF_USUAL_GRACE_MS = 2500;

export const AT_ONCE: Turn = { after: [], share: 0, ifEndlessMs: NEVER };

export type Turns = Map<Member, Turn>;

/**
 * Maps each member to its nearest ancestor among `members`, which must be ordered parents first.
 */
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
  return new Map(members.map((member) => [member, { ...AT_ONCE, after: [] }]));
}

function rootFirst(members: readonly Member[]): Turns {
  const turns = together(members);
  for (const [member, parent] of parentsAmong(members)) {
    const root = parent && (turns.get(parent)?.after[0] ?? parent);
    if (root?.isTarget) turns.set(member, { ...AT_ONCE, after: [root], share: 1 / 2 });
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

/**
 * A sandbox such as `bwrap --die-with-parent` dies with the process that made it, and the kernel
 * then kills everything in its PID namespace. So the ancestors of a namespace's init are asked only
 * once the processes inside have ended. An ancestor that handles the signal waits at most half the
 * grace, since ending the sandbox may be its job.
 */
function putSandboxesFirst(turns: Turns, roster: Roster): void {
  const { system } = roster.membership;
  // An init that has no handler does not get the signal at all, so it has nothing to finish.
  const mayHear = (member: Member): boolean => roster.mayHeed(member);
  const nested = [...turns.keys()].filter(({ parent }) => parent && turns.has(parent));
  const parents = new Set(nested.map(({ parent }) => parent));
  const pids = nested.filter((it) => parents.has(it) || mayHear(it)).map(({ pid }) => pid);
  const inits = new Set(pids.length > 0 ? system.initsAmong(pids) : []);
  for (const init of nested.filter(({ pid }) => inits.has(pid))) {
    const awaited = nested.filter((it) => it.isAtOrBelow(init) && (it !== init || mayHear(it)));
    for (const [member, { after }] of turns) {
      if (member !== init && init.isAtOrBelow(member)) {
        const wait = mayHear(member)
          ? { share: 1 / 2, ifEndlessMs: HALF_USUAL_GRACE_MS }
          : { share: 1 };
        turns.set(member, { ...AT_ONCE, after: [...after, ...awaited], ...wait });
      } else if (member.isAtOrBelow(init) && after.some((it) => !it.isAtOrBelow(init))) {
        turns.set(member, AT_ONCE);
      }
    }
  }
}

/** Gives a turn to each doomed member that lives now. */
export function assignTurns(roster: Roster, order: KillOrder): Turns {
  const turns = ORDERS[order](roster.live());
  if (roster.membership.system.rules.hasPidNamespaces) putSandboxesFirst(turns, roster);
  return turns;
}
