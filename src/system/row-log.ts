import type { BaseRow } from '../core/rows.js';
import type { RowChanges } from './system.js';

/** The new row of a PID, or undefined if its process has gone. */
type Edit = readonly [pid: number, row: BaseRow | undefined];

/** Applies the edits to a copy of `base`. Both `base` and the result ascend by PID. */
function merge(base: readonly BaseRow[], edits: readonly Edit[]): BaseRow[] {
  const latest = new Map(edits);
  const rows: BaseRow[] = [];
  let next = 0;
  for (const pid of Int32Array.from(latest.keys()).sort()) {
    for (let old = base[next]; old && old.pid <= pid; old = base[++next]) {
      if (old.pid < pid) rows.push(old);
    }
    const row = latest.get(pid);
    if (row) rows.push(row);
  }
  return rows.concat(base.slice(next));
}

/**
 * A sampler's rows, as one list and the edits since. A sample then costs only its edits, and can
 * still list its own rows at any later time.
 */
export class RowLog {
  readonly #byPid = new Map<number, BaseRow>();
  #base: readonly BaseRow[] = [];
  #edits: Edit[] = [];

  /** Removes `gone`, and then puts in `changed`, which ascend by PID. */
  edit(gone: Iterable<number>, changed: BaseRow[]): RowChanges {
    const before: BaseRow[] = [];
    const put = (pid: number, row?: BaseRow): void => {
      const old = this.#byPid.get(pid);
      if (old) before.push(old);
      if (row) this.#byPid.set(pid, row);
      else this.#byPid.delete(pid);
      this.#edits.push([pid, row]);
    };
    for (const pid of gone) put(pid);
    for (const row of changed) put(row.pid, row);
    // Fold the edits in now and then, so that no sample keeps more than about two tables of rows
    // alive.
    if (this.#edits.length > this.#base.length) this.#rebase();
    return { before: before.sort((a, b) => a.pid - b.pid), after: changed };
  }

  /** Returns a function that gives a new list of the rows as they are now. */
  keep(): () => BaseRow[] {
    const [base, edits, count] = [this.#base, this.#edits, this.#edits.length];
    return () => {
      const isLatest = edits === this.#edits && count === edits.length;
      return isLatest ? this.#rebase().slice() : merge(base, edits.slice(0, count));
    };
  }

  #rebase(): readonly BaseRow[] {
    if (this.#edits.length > 0) {
      this.#base = merge(this.#base, this.#edits);
      this.#edits = [];
    }
    return this.#base;
  }
}
