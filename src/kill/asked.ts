import type { ProcessRow } from '../core/rows.js';
import type { Member } from '../members/member.js';

/** The requests that have been made. Kills of one tree that overlap share it, and repeat none. */
export class Asked {
  readonly callbacks = new Set<() => unknown>();
  /** Each tells those that have had a signal from someone else, such as a terminal. */
  readonly elsewhere: ((row: ProcessRow) => boolean)[] = [];
  readonly #members = new Set<Member>();
  readonly #helpers = new Set<Member>();

  /** Whether it needs no polite signal: it has had one, or is the helper of one that has. */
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
