import { Pin } from '../identity/pin.js';
import { isComplete } from '../system/system.js';
import type { Pass } from './scanner.js';

/** A process that belongs to a tree. Once a member, always a member. */
export class Member extends Pin {
  /** The member through which it joined, kept even if it is reparented later. */
  parent: Member | undefined;
  /** Whether the caller named it. */
  named = false;
  /** Whether the last pass had its row, so that its PID meant it. */
  present = true;
  stopped = false;

  /** Whether its PID meant it throughout the last pass, even if that pass had no row for it. */
  get keptItsPid(): boolean {
    return this.present || (!this.exited && !this.failure);
  }

  /** Learns what a pass says of it. */
  observe(pass: Pass): void {
    const { reading } = pass;
    const row = pass.get(this.pid);
    const exiting = reading.exiting.has(this.pid);
    // The dead do not rise: a live row with our token is a stranger born in the same clock tick.
    const risen = this.exited && row !== undefined && !row.zombie && !exiting;
    this.present = row?.startToken === this.row.startToken && !risen;
    this.stopped = this.present && reading.stopped.has(this.pid);
    if (row && this.present) {
      this.row = row;
      // An exit event comes later, when its files and ports are closed as well.
      if (row.zombie || (exiting && !this.watched)) this.markExited();
    } else if (row || isComplete(reading)) {
      this.markExited();
    } else {
      this.poll();
    }
  }

  /** Takes `parent` as its parent, unless stale Windows links would make that a cycle. */
  follow(parent: Member): void {
    if (parent === this.parent) return;
    for (let above: Member | undefined = parent; above; above = above.parent) {
      if (above === this) return;
    }
    this.parent = parent;
  }
}

/** Orders members so that each comes after those of its ancestors that are among them. */
export function parentsFirst(members: Iterable<Member>): Member[] {
  const wanted = new Set(members);
  const ordered = new Set<Member>();
  for (const member of wanted) {
    const line: Member[] = [];
    for (let at: Member | undefined = member; at && !ordered.has(at); at = at.parent) line.push(at);
    for (const ancestor of line.reverse()) ordered.add(ancestor);
  }
  return [...ordered].filter((member) => wanted.has(member));
}
