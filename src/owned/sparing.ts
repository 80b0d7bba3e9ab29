import type { ProcessRow } from '../core/rows.js';
import type { KillPlan } from '../kill/options.js';
import { type Member, parentsFirst } from '../members/member.js';
import type { Membership } from '../members/membership.js';

/** Who of an owned tree is to outlive it. */
export class Sparing {
  readonly #spare: KillPlan['spare'];
  /**
   * The members that a kill of the root has spared. They stay spared, whatever the tree's own
   * `spare` says.
   */
  readonly #sparedByKill = new WeakSet<Member>();
  readonly #judged = new WeakSet<Member>();
  #spared = new Set<Member | undefined>();

  constructor({ spare }: KillPlan) {
    this.#spare = spare;
  }

  get isAnySpared(): boolean {
    return [...this.#spared].some((member) => !member?.exited);
  }

  has(member: Member | undefined): boolean {
    return this.#spared.has(member);
  }

  hasRow({ startToken }: ProcessRow): boolean {
    return [...this.#spared].some((member) => member?.row.startToken === startToken);
  }

  /** Takes over what a kill of the root has decided. */
  adopt(members: readonly Member[], isSpared: (member: Member) => boolean): void {
    this.#spared = new Set(members.filter(isSpared));
    for (const member of members) {
      this.#judged.add(member);
      if (this.#spared.has(member)) this.#sparedByKill.add(member);
      else this.#sparedByKill.delete(member);
    }
  }

  /**
   * Decides for the members that have not been judged yet, and keeps every earlier decision. For
   * use during a kill.
   */
  admit(members: readonly Member[]): void {
    for (const member of parentsFirst(members.filter((it) => !this.#judged.has(it)))) {
      this.#judged.add(member);
      if (this.has(member.parent) || this.#callSpare(member)) this.#spared.add(member);
    }
    this.#spareHosts(members);
  }

  /**
   * Decides afresh who is spared, and marks the members, so that a daemon which detaches between
   * two looks is traced to the right one. A member that is to die gets its parent's mark, so that
   * the root's saved token leads to all of them; under a keeper they have inherited it already.
   * Dead members are judged too, since an orphan is spared if its parent was.
   */
  review({ traces, container }: Membership, members: readonly Member[]): void {
    const apart = new Set<Member | undefined>();
    this.#spared = new Set();
    for (const member of parentsFirst(members)) {
      const verdict =
        this.#sparedByKill.has(member) || this.has(member.parent) || this.#callSpare(member);
      this.#judged.add(member);
      if (verdict) this.#spared.add(member);
      if (verdict !== false || apart.has(member.parent)) apart.add(member);
      if (apart.has(member)) traces?.markApart(member);
      else if (!container) traces?.mark(member, member.parent);
    }
    this.#spareHosts(members);
  }

  /** A console's host lives as long as anyone is on it. */
  #spareHosts(members: readonly Member[]): void {
    for (const member of members) if (member.mayHostAny(this.#spared)) this.#spared.add(member);
  }

  /**
   * Undefined if `spare` throws. The error is dropped here: a kill will call `spare` again, and
   * report it.
   */
  #callSpare({ row }: Member): boolean | undefined {
    try {
      return this.#spare?.(row) ?? false;
    } catch {
      return undefined;
    }
  }
}
