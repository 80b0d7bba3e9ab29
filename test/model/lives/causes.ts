// How long an owner that is not blocked may take to hear of something.
const HEARING_MS = 1;

/** What could be the reason for a tree's end. Of two that the owner hears of together, either is. */
export class Causes {
  /** The times in which the owner heard nothing, in order: { from, until }. */
  blocks = [];
  #causes = [];

  /** It happens `at` that time. It is known by `knownBy`, or `delayMs` after the owner hears of `dueAt`. */
  add(reason, at, { dueAt = at, delayMs = 0, knownBy = Number.POSITIVE_INFINITY } = {}) {
    this.#causes.push({ reason, at, dueAt, delayMs, knownBy });
  }

  /** When the owner has heard, at the latest, of what happened at `time`. */
  #heardBy(time) {
    let heardAt = time + HEARING_MS;
    for (const { from, until } of this.blocks) {
      if (from <= heardAt) heardAt = Math.max(heardAt, until + HEARING_MS);
    }
    return heardAt;
  }

  /** The reasons of those that no other is known to have come before. */
  first() {
    const known = this.#causes.map(({ dueAt, delayMs, knownBy }) =>
      Math.min(this.#heardBy(this.#heardBy(dueAt) + delayMs), knownBy),
    );
    return this.#causes.filter(({ at }) => at <= Math.min(...known)).map(({ reason }) => reason);
  }
}
