import type { ProcessRow } from '../core/rows.js';
import type { Member } from '../members/member.js';

/** The requests that have been made. Kills of one tree that overlap share it, and repeat none. */
export class Asked {
  readonly callbacks = new Set<() => unknown>();
  readonly #members = new Set<Member>();
  readonly #wasAskedElsewhere: (row: ProcessRow) => boolean;

  /** `wasAskedElsewhere` tells those that have had a signal from someone else, such as a terminal. */
  constructor(wasAskedElsewhere: (row: ProcessRow) => boolean = () => false) {
    this.#wasAskedElsewhere = wasAskedElsewhere;
  }

  has(member: Member): boolean {
    return this.#members.has(member) || this.#wasAskedElsewhere(member.row);
  }

  add(member: Member): void {
    this.#members.add(member);
  }
}
