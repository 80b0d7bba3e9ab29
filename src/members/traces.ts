// Parents, groups and sessions lose a process whose parent exits in a group that is not ours, which
// is the ordinary case after a `spawn` without `detached`. Two traces of descent outlast that:
//
// - The mark is a number that names a member, and that all its descendants inherit. On Linux we set
//   it (native/linux/mark.h). On macOS the system does, but it lasts for one generation only.
// - The stream is the socket pair that Node makes for the stdout or stderr of one child.
import type { ProcessRow } from '../core/rows.js';
import { startOf } from '../core/token.js';
import { clockAtBirth, clockAtStart } from '../identity/birth-clock.js';
import type { Finding } from '../identity/look-up.js';
import type { OrphanSearch, PidClock, System, TraceSearch } from '../system/system.js';
import type { Births } from './births.js';
import type { Look } from './look.js';
import type { Member } from './member.js';
import { type ClockReading, isBetween, isEstimate, mayHaveBeenIssued } from './pid-clock.js';

/** The process that a mark names. */
interface Origin {
  start: bigint;
  /** Undefined for a target that was gone before we looked. */
  member: Member | undefined;
}

/** A process that bears a trace of the tree. */
export interface Traced {
  row: ProcessRow;
  via: Member | undefined;
  /** False if it may be older than the child whose stream it holds. */
  isCertain: boolean;
}

export const NO_TRACES: TraceSearch = {
  amongOld: 'nowhere',
  newbornsAfter: 0,
  lapsAt: 0,
  marked: [],
  streams: [],
};

/** As `MarkOf` in native/linux/mark.cc, where it becomes a stored format. */
export function markOf(pid: number, start: bigint): number {
  return Number(BigInt.asUintN(31, start)) * 2 ** 22 + pid;
}

/** The marks and streams of one tree, and how far their bearers have been sought. */
export class Traces {
  readonly #system: System;
  /** By mark. */
  readonly #origins = new Map<number, Origin>();
  /** The targets that are gone or may be, and whose marks may live on. */
  readonly #gonePids: number[] = [];
  /** The targets that were given as a ChildProcess. */
  readonly #children: readonly Finding[];
  /**
   * Every process that bears a trace, and was born before this reading of the PID clock, has been
   * found.
   */
  #searchedUntil: ClockReading | undefined;
  /**
   * The PID clock at the birth of a container's command. Cleared once a look has tried every PID
   * since then.
   */
  #unsearchedSince: ClockReading | undefined;
  /** The clock at the start of the last look that was told to search from `#unsearchedSince`. */
  #reachedBackAt: PidClock | undefined;

  constructor(system: System, findings: readonly Finding[]) {
    this.#system = system;
    this.#children = system.rules.hasGroups ? findings.filter(({ claim }) => claim.child) : [];
    for (const { claim, status, elsewhere } of system.rules.canMark ? findings : []) {
      const isGone = (status === 'gone' || status === 'reused') && !elsewhere;
      if (!isGone || claim.pid === undefined || claim.token === undefined) continue;
      const start = startOf(claim.token);
      this.#origins.set(markOf(claim.pid, start), { start, member: undefined });
      this.#gonePids.push(claim.pid);
    }
  }

  /** The command of a container has borne its mark from birth, whether or not it still lives. */
  addCommand(pid: number, start: bigint): void {
    if (!this.#system.rules.canMark) return;
    this.#origins.set(markOf(pid, start), { start, member: undefined });
    if (!this.#gonePids.includes(pid)) this.#gonePids.push(pid);
    this.#unsearchedSince = clockAtStart(this.#system, pid, start);
  }

  /** From now on the mark that names this member counts, whoever has set it. */
  add(member: Member): void {
    if (!this.#system.rules.canMark) return;
    const start = startOf(member.row.startToken);
    this.#origins.set(markOf(member.pid, start), { start, member });
  }

  /** Forgets the marks that name members for which `isKept` is false. */
  retain(isKept: (member: Member) => boolean): void {
    for (const [mark, { member }] of this.#origins) {
      if (member && !isKept(member)) this.#origins.delete(mark);
    }
  }

  /**
   * The member that this member's mark names, which may be itself. Undefined if it bears no mark of
   * the tree.
   */
  sourceOf(member: Member): Member | undefined {
    return this.#originOf(member.row, member.mark)?.member;
  }

  /**
   * Marks a member that bears no mark of the tree. It gets the mark of `elder`, if it could have
   * inherited that, and otherwise its own.
   */
  mark(member: Member, elder?: Member): void {
    if (this.#originOf(member.row, member.mark)) return;
    this.#setMark(member, this.#originOf(member.row, elder?.mark) ? elder?.mark : undefined);
  }

  /**
   * Gives a member that is to live a mark of its own, if it bears another member's. Otherwise its
   * orphans would be traced to that other member, and killed.
   */
  markApart(member: Member): void {
    const origin = this.#originOf(member.row, member.mark);
    if (origin && origin.member !== member) this.#setMark(member, undefined);
  }

  /**
   * What the look that begins at `clock` has to search. `seeksOld`: search old processes too.
   * `isVacant`: no member is known to live. `reachesBack`: try every PID since a container's
   * command was born.
   */
  search(
    clock: PidClock,
    { seeksOld, isVacant, reachesBack }: Record<'seeksOld' | 'isVacant' | 'reachesBack', boolean>,
  ): TraceSearch {
    const streams = this.#children.flatMap(streamsOf);
    const since = (reachesBack && this.#unsearchedSince) || this.#searchedUntil;
    if (reachesBack) this.#reachedBackAt = clock;
    const lapsAt = since && !isEstimate(since) ? since.forks + clock.lap : 0;
    const isCounted = since !== undefined && clock.forks < lapsAt;
    // A process whose parent was still exiting at our last search was not yet among the adopters'
    // children. So before a tree is called empty, the adopters are searched for its streams again.
    let amongOld: OrphanSearch =
      seeksOld || (isVacant && streams.length > 0) ? 'adopters' : 'nowhere';
    // Search everywhere if the PID clock cannot list the births since the last search. Do so too at
    // the first search if a target is gone: its orphans went to its ancestors, whom we do not know.
    if (since ? !isCounted : this.#gonePids.length > 0) amongOld = 'everywhere';
    return {
      amongOld,
      newbornsAfter: isCounted ? since.lastPid : 0,
      lapsAt,
      marked: this.#gonePids,
      streams,
    };
  }

  /** To be called after a look, whose search the next one then need not repeat. */
  noteSearched({ clockBefore }: Look): void {
    this.#searchedUntil = clockBefore;
    if (clockBefore === this.#reachedBackAt) this.#unsearchedSince = undefined;
  }

  /**
   * Notes that none of these births bears a mark, so that the next look need not try their PIDs.
   */
  noteTried({ since, clock }: Births): void {
    const until = this.#searchedUntil;
    if (until && !isEstimate(until) && since.forks <= until.forks) this.#searchedUntil = clock;
  }

  /** The rows among the births that bear a mark of the tree. */
  markedAmong(births: Births): ProcessRow[] {
    if (births.marks.size === 0) return [];
    return births.rows.filter((row) => this.#originOf(row, births.marks.get(row.pid)));
  }

  /**
   * The processes in a look that bear a trace of the tree and are not members yet. `inSight` has
   * the members, by PID.
   */
  find(
    look: Look,
    inSight: ReadonlyMap<number, Member>,
    isOutsider: (row: ProcessRow) => boolean,
  ): Traced[] {
    const { marks, versions } = look.reading;
    const caller = look.row(this.#system.pid);
    for (const member of versions.size > 0 ? inSight.values() : []) {
      const version = versions.get(member.pid);
      if (version === undefined || this.#origins.has(version)) continue;
      this.#origins.set(version, { start: startOf(member.row.startToken), member });
    }

    const found = this.#children.flatMap((child) =>
      this.#writersTo(child, look, inSight, isOutsider),
    );
    for (const [pid, mark] of marks) {
      const row = inSight.has(pid) ? undefined : look.row(pid);
      const origin = row && this.#originOf(row, mark);
      if (!origin || !isOutsider(row)) continue;
      // The caller and its ancestors are never members, but may descend from one and bear its mark.
      // A process that may have inherited the mark through them is left alone too: one below such a
      // protected process, or any that is younger than a marked caller.
      const shelters = (it: ProcessRow): boolean =>
        marks.get(it.pid) === mark && !inSight.has(it.pid) && !isOutsider(it);
      const isSheltered =
        look.ancestorsOf(row).some(shelters) ||
        (caller && shelters(caller) && row.startTime >= caller.startTime);
      if (!isSheltered) found.push({ row, via: origin.member, isCertain: true });
    }
    return found;
  }

  /**
   * The origin that a mark names, unless the row is older than that origin. Anyone can copy a mark,
   * but an older process cannot have inherited it.
   */
  #originOf(row: ProcessRow, mark: number | undefined): Origin | undefined {
    const origin = mark === undefined ? undefined : this.#origins.get(mark);
    return origin && startOf(row.startToken) >= origin.start ? origin : undefined;
  }

  #setMark(member: Member, inherited: number | undefined): void {
    if (!this.#system.rules.canMark) return;
    member.setMark(inherited ?? markOf(member.pid, startOf(member.row.startToken)));
  }

  /**
   * The orphans whose stdout or stderr is one of a child's streams. The child is ours, so its
   * orphans can only have gone to init, to our ancestors, or to us.
   */
  #writersTo(
    child: Finding,
    look: Look,
    inSight: ReadonlyMap<number, Member>,
    isOutsider: (row: ProcessRow) => boolean,
  ): Traced[] {
    const system = this.#system;
    const [streams, caller] = [streamsOf(child), look.row(system.pid)];
    if (streams.length === 0 || !caller) return [];
    const line = look.ancestorsOf(caller).map(({ pid }) => pid);
    if (system.adoption()?.isSubreaper()) line.push(caller.pid);
    const earliest = child.row ?? caller;
    const pids = [...new Set([system.rules.initPid, ...line])]
      .flatMap((adopter) => look.rowsWithParent(adopter))
      .filter((row) => !row.zombie && row !== caller && isOutsider(row))
      .filter((row) => startOf(row.startToken) >= startOf(earliest.startToken))
      .map(({ pid }) => pid);
    if (pids.length === 0) return [];

    const via = [...inSight.values()].find(({ row }) => row.startToken === child.row?.startToken);
    // Of a child that has been reaped we know only the PID, so the order of PIDs has to tell age.
    const birth = child.row ? undefined : clockAtBirth(system, child.claim);
    return system.writersAmong(pids, streams).flatMap((pid) => {
      if (birth && !mayHaveBeenIssued(pid, birth, look.clockAfter)) return [];
      const isCertain = !birth || isBetween(pid, birth, look.clockAfter);
      return { row: look.row(pid) as ProcessRow, via, isCertain };
    });
  }
}

function streamsOf({ claim }: Finding): number[] {
  return claim.child?.streams() ?? [];
}
