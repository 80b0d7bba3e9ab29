import { Pin } from '../identity/pin.js';
import { isComplete } from '../system/system.js';
import type { Look } from './look.js';

// An exit that has taken this long is waiting for something.
const LONGEST_USUAL_EXIT_MS = 100;

/** A process that belongs to a tree. Once a member, always a member. */
export class Member extends Pin {
  /** The member through which it joined, kept even if it is reparented later. */
  parent: Member | undefined;
  /** Whether the caller named it. */
  isTarget = false;
  /** Whether it draws the console of its parent (Windows). */
  isConsoleHost = false;
  /** Whether the last look had its row. */
  isInSight = true;
  isStopped = false;
  /** Whether a SIGKILL of ours has reached it while it lived. Kills that overlap share this. */
  tookForce = false;
  /** The mark that it was last known to bear. See traces.ts. */
  mark: number | undefined;
  /**
   * The signals up to 31 that it catches, ignores or blocks, each as bit n - 1. Undefined if
   * unknown.
   */
  heeded: number | undefined;
  #ledSession = false;
  #exitingSince: number | undefined;

  /** Whether `includeRoot: false` leaves it alone. */
  get isPartOfRoot(): boolean {
    return this.isTarget || (this.isConsoleHost && this.parent?.isTarget === true);
  }

  /**
   * Whether it is known to have held its PID throughout the last look: it had a row, or a poll
   * found it alive afterwards.
   */
  get keptItsPid(): boolean {
    return this.isInSight || (!this.exited && !this.failure);
  }

  /** Learns what a look says of it. */
  observe(look: Look): void {
    const { reading } = look;
    const row = look.row(this.pid);
    const isExiting = reading.exiting.has(this.pid);
    // If we saw the member exit, a live row with its token is a stranger's, which got its PID
    // within the same clock tick.
    const hasRisen = this.exited && row !== undefined && !row.zombie && !isExiting;
    this.isInSight = row?.startToken === this.row.startToken && !hasRisen;
    this.isStopped = this.isInSight && reading.stopped.has(this.pid);
    this.#ledSession ||= this.row.sid === this.pid;
    if (row && this.isInSight) {
      this.row = row;
      this.mark = reading.marks.get(this.pid);
      this.heeded = reading.heeded.get(this.pid);
      if (row.zombie || (isExiting && !this.#awaitsExitEvent(look))) this.markExited();
    } else if (row || isComplete(reading)) {
      this.markExited();
    } else {
      this.poll();
    }
  }

  setMark(mark: number): void {
    if (!this.exited && this.withHandle((handle) => handle.mark(mark))) this.mark = mark;
  }

  /** Takes `parent` as its parent, unless stale Windows links would make that a cycle. */
  attachTo(parent: Member): void {
    if (parent !== this.parent && !parent.isAtOrBelow(this)) this.parent = parent;
  }

  /**
   * Whether this is the host of a console that one of `members` may be on. Its parent made that
   * console, and the parent's descendants inherit it.
   */
  mayHostAny(members: Iterable<Member | undefined>): boolean {
    const { isConsoleHost, parent } = this;
    if (!isConsoleHost || !parent) return false;
    return [...members].some((it) => it !== this && it?.isAtOrBelow(parent));
  }

  isAtOrBelow(other: Member): boolean {
    for (let above: Member | undefined = this; above; above = above.parent) {
      if (above === other) return true;
    }
    return false;
  }

  /**
   * Whether a member that is exiting should count as alive until its exit event. macOS shows a
   * process as exiting before it has closed its files and ports, and sends the event afterwards.
   * But a session leader's event is held back, without limit, until someone has read the output on
   * its terminal. Its files are closed by then, so a leader that is slow to exit counts as dead.
   */
  #awaitsExitEvent({ beganAt }: Look): boolean {
    this.#exitingSince ??= beganAt;
    const isStuck = this.#ledSession && beganAt - this.#exitingSince > LONGEST_USUAL_EXIT_MS;
    return this.watched && !isStuck;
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
