import { isPass, writesTo } from '../kernel/reading.js';

/** The caller's descriptor of the stdout of a target that is its own child. */
export const STREAM = 20;

/**
 * Whom a kill must end or name although no pass may ever have shown them to be members. It goes by
 * who forked whom, and never by the marks that the library has set.
 */
export class Debts {
  #world;
  #ledger;
  /** The members that the library knew when it last committed itself, and how many had been born. */
  #liableSince = new Map();
  /** The orphans that wrote to the target's stream, at each pass that came to rest. */
  #writers = [];

  constructor(world, ledger) {
    this.#world = world;
    this.#ledger = ledger;
    world.system.on('read', (query, _reading, missed) => {
      if (!isPass(query) || missed || !world.child) return;
      const writers = world.kernel.all().filter((it) => this.#isOrphanWriter(it));
      this.#writers.push({ at: world.clock.now, writers });
    });
  }

  /** To be called at each signal of a kill, and when `track` returns. */
  commit() {
    for (const member of this.#ledger.taken.keys()) {
      if (!member || this.#liableSince.has(member)) continue;
      this.#liableSince.set(member, this.#world.kernel.born.length);
    }
  }

  /** Whether it was born, after the kill began, to a member or to the heir of one. */
  isHeir(process) {
    const { born, rules } = this.#world.kernel;
    const { creator } = process;
    if (!creator || !rules.marks || this.#ledger.hadFaults) return false;
    if (this.#ledger.mayLive(creator) || !this.#ledger.entitled.has(creator)) return false;
    const isBeyondMarks = ({ limited, denied, hidden }) => limited || denied || hidden;
    if (rules.marks === 'limit' && (isBeyondMarks(process) || isBeyondMarks(creator))) return false;
    if (born.indexOf(process) >= this.#liableSince.get(creator)) return true;
    return rules.marks === 'limit' && this.isHeir(creator);
  }

  /** Whether the last pass before `time` could have found it by the stream. */
  heldStream(process, time) {
    const { writers = [] } = this.#writers.findLast(({ at }) => at <= time) ?? {};
    return !this.#ledger.hadFaults && writers.includes(process) && this.#isOrphanWriter(process);
  }

  #isOrphanWriter(process) {
    const { kernel, root } = this.#world;
    const isAdopted = [kernel.init, kernel.caller].includes(process.parent) && process !== root;
    return isAdopted && !process.strays && !kernel.is('win32') && writesTo(process, [STREAM]);
  }
}
