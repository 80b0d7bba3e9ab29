import type { ProcessRow } from '../core/rows.js';
import type { KillPlan } from '../kill/options.js';
import { type Member, parentsFirst } from '../members/member.js';
import type { Membership } from '../members/membership.js';

/** Who of an owned tree is to outlive it. */
export class Sparing {
  readonly #spare: KillPlan['spare'];
  /** Those that a kill of the root has left alone, whatever the tree's own `spare` says. */
  readonly #left = new WeakSet<Member>();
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
      if (this.#spared.has(member)) this.#left.add(member);
      else this.#left.delete(member);
    }
  }

  /** Judges those that have joined during a kill, and leaves alone what that has decided. */
  admit(members: readonly Member[]): void {
    for (const member of parentsFirst(members.filter((it) => !this.#judged.has(it)))) {
      this.#judged.add(member);
      if (this.has(member.parent) || this.#ask(member)) this.#spared.add(member);
    }
    this.#spareHosts(members);
  }

  /**
   * Judges the members afresh, and marks them, so that a daemon which detaches between two looks is
   * traced to the right one. Each that is to die gets its parent's mark, so that the root's saved
   * token leads to all. A keeper has seen to that already. The dead are judged too, as an orphan may
   * be spared for its parent's sake.
   */
  review({ traces, container }: Membership, members: readonly Member[]): void {
    const apart = new Set<Member | undefined>();
    this.#spared = new Set();
    for (const member of parentsFirst(members)) {
      const verdict = this.#left.has(member) || this.has(member.parent) || this.#ask(member);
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

  /** Undefined if `spare` throws. It will do so again in a kill, where someone can hear of it. */
  #ask({ row }: Member): boolean | undefined {
    try {
      return this.#spare?.(row) ?? false;
    } catch {
      return undefined;
    }
  }
}
