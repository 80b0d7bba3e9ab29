import type { ProcessRow } from '../core/rows.js';
import type { Member } from '../members/member.js';

/**
 * Who has been asked to end. Kills of one tree that overlap share this, so that nobody is asked
 * twice.
 */
export class Asked {
  /** The `ask` callbacks that have been called. */
  readonly callbacks = new Set<() => unknown>();
  /**
   * Tests of whether a process has had a signal from someone else, such as a terminal or a keeper.
   */
  readonly elsewhere: ((row: ProcessRow) => boolean)[] = [];
  readonly #members = new Set<Member>();
  readonly #helpers = new Set<Member>();

  /**
   * Whether the member needs no polite signal: it has had one, or is a helper of a member that has.
   */
  has(member: Member): boolean {
    return this.#members.has(member) || this.elsewhere.some((test) => test(member.row));
  }

  add(member: Member): void {
    this.#members.add(member);
  }

  addHelper(member: Member): void {
    this.add(member);
    this.#helpers.add(member);
  }

  isHelper(member: Member): boolean {
    return this.#helpers.has(member);
  }
}
