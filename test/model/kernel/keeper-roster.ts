import { markOf } from '../../../src/members/traces.js';

/** Whom a keeper may signal, as in native/keeper/roster.cc. Members come parents first. */
export class KeeperRoster {
  /** By process: 'owed', 'asked' or 'spared'. */
  standings = new Map();
  /** Whether a kill of the owner's has asked anyone, so that an orphan may be a helper. */
  isRoundOn = false;
  /** Whether those that the owner has yet to judge are spared. */
  isCautious = false;

  get sparesAny() {
    return this.isCautious || [...this.standings.values()].includes('spared');
  }

  note(process, standing) {
    if (this.standings.get(process) === 'asked' && standing === 'owed') return;
    this.standings.set(process, standing);
  }

  endRound() {
    this.isRoundOn = false;
    for (const [it, standing] of this.standings) {
      if (standing === 'asked') this.standings.set(it, 'owed');
    }
  }

  /** One of whom nothing is noted was born since, and fares as its parent does. */
  those(members, ...wanted) {
    const judged = new Map();
    for (const it of members) {
      const inherited = judged.get(it.parent) ?? (this.isRoundOn ? 'asked' : 'owed');
      const isSpared = this.isCautious || this.#isTracedToSpared(it);
      judged.set(it, this.standings.get(it) ?? (isSpared ? 'spared' : inherited));
    }
    return members.filter((it) => wanted.includes(judged.get(it)));
  }

  #isTracedToSpared({ group, session, mark }) {
    const leads = (it) =>
      it === group || it === session || mark === markOf(it.pid, BigInt(it.start));
    return [...this.standings].some(([it, standing]) => standing === 'spared' && leads(it));
  }
}
