import { attempt } from '../core/attempt.js';
import type { ProcessRow, RowWith } from '../core/rows.js';
import { Pin } from '../identity/pin.js';
import type { Member } from '../members/member.js';
import type { Membership } from '../members/membership.js';
import { hasTakenParentsPid } from '../system/rules.js';

// How long, in all, the ancestors that are still running get to react to a stop.
const REACTION_MS = 50;
const POLL_MS = 0.5;
// A shortage of descriptors or memory may pass, and must not leave a wrapper stopped.
const MOST_TRIES = 8;

/**
 * Undoes what a freeze has done outside the tree. A wrapper such as `su` or `unshare` stops itself
 * when its child stops, and then so does a wrapper around that. Nobody else would continue them.
 */
export class Wrappers {
  readonly #membership: Membership;
  /**
   * For each outside parent, by PID: that parent and its ancestors, up to the first that was
   * already stopped.
   */
  readonly #lines = new Map<number, ProcessRow[]>();

  constructor(membership: Membership) {
    this.#membership = membership;
  }

  /** To be called before the member is stopped. */
  noteAncestorsOf({ row: memberRow }: Member): void {
    const { ppid } = memberRow;
    const { guard } = this.#membership;
    if (this.#lines.has(ppid)) return;
    const line: ProcessRow[] = [];
    this.#lines.set(ppid, line);
    for (let row = this.#read(ppid); row && row.state !== 'stopped'; row = this.#read(row.ppid)) {
      const { pid } = row;
      if (guard?.protects(row) || line.some((it) => it.pid === pid)) break;
      if (this.#isNewHolder(row, line.at(-1) ?? memberRow)) break;
      line.push(row);
    }
  }

  /** Continues, from the inside outwards, those that have stopped since they were noted. */
  continueStopped(): void {
    const deadline = this.#membership.system.now() + REACTION_MS;
    for (const line of this.#lines.values()) {
      for (const row of line) {
        // Go on past an ancestor that is running: it may have passed the stop to its own parent, as
        // sudo's monitor does.
        if (!this.#hasStopped(row, deadline)) continue;
        const pin = new Pin(this.#membership.system, row);
        for (let tries = 1; pin.signal('SIGCONT') === 'failed' && tries < MOST_TRIES; tries++);
        pin.close();
      }
    }
  }

  /**
   * Whether the parent of `child` has died since the look, and `holder` is a stranger that got its
   * PID.
   */
  #isNewHolder(holder: ProcessRow, child: ProcessRow): boolean {
    const { look, system } = this.#membership;
    const seen = look.row(holder.pid);
    if (seen) return seen.startToken !== holder.startToken;
    return hasTakenParentsPid(system.rules, holder, child);
  }

  /**
   * Whether an ancestor has stopped itself. Its child's stop woke it, so we wait until it is no
   * longer running: by then it has either stopped or gone back to sleep.
   */
  #hasStopped({ pid, startToken }: ProcessRow, deadline: number): boolean {
    const { system } = this.#membership;
    for (; ; system.block(POLL_MS)) {
      const row = this.#read(pid);
      if (row?.startToken !== startToken) return false;
      const isBusy = row.state === 'running' || row.state === 'waiting';
      if (!isBusy || system.now() > deadline) return row.state === 'stopped';
    }
  }

  #read(pid: number): RowWith<'state'> | undefined {
    const { system } = this.#membership;
    const query = { scope: 'pids', pids: pid > 0 ? [pid] : [], columns: ['state'] } as const;
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const { value } = attempt(() => system.read(query));
      if (value) return value.rows[0] as RowWith<'state'> | undefined;
    }
    return undefined;
  }
}
