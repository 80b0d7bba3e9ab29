import { attempt } from '../core/attempt.js';
import type { ProcessRow } from '../core/rows.js';
import { BirthWatch, mayBeInFlight } from '../members/births.js';
import type { Member } from '../members/member.js';
import type { Roster } from './roster.js';

const MOST_PIDS_TRIED = 1024;
// A start time is rounded down to a tick of the kernel's clock, and may be up to this much early.
const TICKS_MS = 20;

/**
 * A member that is left running in a stranger's group may fork between the last look and its signal.
 * Its child is then an orphan in that group. It cannot be proven ours, so it gets no signal, but the
 * kill must not succeed while it lives.
 */
export class LastChildren {
  readonly #roster: Roster;
  /** The tokens of the strangers that are young enough to be mistaken for such a child. */
  readonly #strangers = new Set<string>();

  constructor(roster: Roster) {
    this.#roster = roster;
  }

  /** To be called before the signals, while a member's child still shows whose it is. */
  noteStrangers(): void {
    const { membership } = this.#roster;
    const query = { scope: 'pids', pids: mayBeInFlight(membership.look) } as const;
    // If this fails we only suspect too many.
    for (const row of attempt(() => membership.system.read(query)).value?.rows ?? []) {
      if (!membership.memberAt(row.ppid)) this.#strangers.add(row.startToken);
    }
  }

  /** To be called just after the signals. */
  suspectThoseOf(parents: readonly Member[]): void {
    if (parents.length === 0) return;
    const { membership } = this.#roster;
    const { system } = membership;
    const { failure } = attempt(() => {
      // By token, since a newborn may have the PID of a member that has just been killed.
      const isKnown = ({ pid, startToken }: ProcessRow): boolean =>
        membership.memberAt(pid)?.row.startToken === startToken || this.#strangers.has(startToken);
      const unknown = this.#newborns().filter((row) => !row.zombie && !isKnown(row));
      const pids = unknown.map(({ ppid }) => ppid).filter((pid) => pid > 0);
      const { rows } = system.read({ scope: 'pids', pids });
      for (const { pid, ppid, pgid } of unknown) {
        // A child starts in its parent's group. In a container init may be in that group too.
        const isOrphan =
          ppid === system.rules.initPid || rows.find((row) => row.pid === ppid)?.pgid !== pgid;
        const via = parents.find((it) => it.pid === ppid || (isOrphan && it.row.pgid === pgid));
        if (via) membership.suspect(pid, via);
      }
    });
    if (failure) this.#roster.giveUpProof(failure);
  }

  /** At least those born since the last look began. */
  #newborns(): readonly ProcessRow[] {
    const { system, look } = this.#roster.membership;
    const births = attempt(() => new BirthWatch(system, look).take(MOST_PIDS_TRIED)).value;
    const isNew = ({ pid, startTime, startToken }: ProcessRow): boolean =>
      startTime > look.wallTime - TICKS_MS && look.row(pid)?.startToken !== startToken;
    // Once the PIDs have come round, old processes lie among the numbers just handed out.
    return (births ?? system.read({ scope: 'all' })).rows.filter(isNew);
  }
}
