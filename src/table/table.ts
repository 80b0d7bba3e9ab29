import { checkNumber, checkString, isRecord, wrongType } from '../core/checks.js';
import { hasField } from '../core/own.js';
import { addTo, type BaseRow, isChildOf, type ProcessRef, type ProcessRow } from '../core/rows.js';
import { checkTarget, type Target } from '../core/target.js';
import { dateNow } from '../system/originals.js';
import { type ConfirmExits, diffRows, type TableDiff } from './diff.js';
import { readSaved, type TableJSON } from './saved.js';

export const everyMissingRowExited: ConfirmExits = (missing) => missing;

/** What to look a target up by. Undefined if it is known to have gone: its PID may be a stranger's. */
function toKey(target: Target): number | ProcessRef | undefined {
  if (typeof target === 'number') return target;
  // Taken as it is, since the tokens of a table that was written by hand may be any text.
  if (isRecord(target) && hasField(target, 'startToken')) {
    const { pid, startToken } = target as Record<string, unknown>;
    if (typeof pid === 'number') {
      return { pid, startToken: checkString(startToken, 'target.startToken') };
    }
  }
  const { pid, token, exited } = checkTarget(target, 'target');
  if (pid === undefined || exited) return undefined;
  return token === undefined ? pid : { pid, startToken: token };
}

/** The processes that one pass saw. A table never changes. */
export class ProcessTable<Row extends BaseRow = ProcessRow> implements Iterable<Row> {
  /** In ascending order of PID. */
  readonly rows: readonly Row[];
  /** False when a process may be missing: unreadable, hidden, or forking faster than the pass. */
  readonly complete: boolean;
  /** Epoch milliseconds. */
  readonly takenAt: number;
  readonly #confirmExits: ConfirmExits;
  #byParent: Map<number, Row[]> | undefined;

  private constructor(rows: Row[], complete: boolean, takenAt: number, confirmExits: ConfirmExits) {
    this.rows = Object.freeze(rows);
    this.complete = complete;
    this.takenAt = takenAt;
    this.#confirmExits = confirmExits;
  }

  /** Builds a table from rows, from what `toJSON` returned, or from the JSON text of either. */
  static from<Row extends BaseRow = ProcessRow>(
    rowsOrJson: readonly Row[] | TableJSON<Row> | ProcessTable<Row> | string,
  ): ProcessTable<Row> {
    const source = rowsOrJson instanceof ProcessTable ? rowsOrJson.toJSON() : rowsOrJson;
    const { rows, complete, takenAt } = readSaved(source);
    const confirmExits: ConfirmExits = complete ? everyMissingRowExited : () => [];
    return new ProcessTable(rows as Row[], complete, takenAt, confirmExits);
  }

  /** @internal Takes over `rows`, which ascend by PID. */
  static adopt<Row extends BaseRow>(
    rows: Row[],
    complete: boolean,
    confirmExits: ConfirmExits,
    takenAt = dateNow(),
  ): ProcessTable<Row> {
    return new ProcessTable(rows, complete, takenAt, confirmExits);
  }

  /** The number of rows. */
  get size(): number {
    return this.rows.length;
  }

  [Symbol.iterator](): IterableIterator<Row> {
    return this.rows.values();
  }

  /** The row of a target. One with a token must match it. */
  get(target: Target): Row | undefined {
    const key = toKey(target);
    if (key === undefined) return undefined;
    if (typeof key === 'number') return this.#find(key);
    const row = this.#find(key.pid);
    return row?.startToken === key.startToken ? row : undefined;
  }

  /** In ascending order of PID. */
  children(target: Target): Row[] {
    const parent = this.get(target);
    if (parent) return this.#childrenOf(parent);
    const key = toKey(target);
    if (typeof key !== 'number') return [];
    // A parent outside the table still has its children, but on Windows the link may be stale.
    return this.#rowsWithParentId(key).filter((row) => row.pgid !== null);
  }

  /** Breadth first, without the process itself. */
  descendants(target: Target): Row[] {
    const root = this.get(target);
    const found = this.children(target);
    // A row has one parent, so the only way round a cycle is through the root.
    for (const parent of found) {
      for (const child of this.#childrenOf(parent)) if (child !== root) found.push(child);
    }
    return found;
  }

  /** Nearest first. */
  ancestors(target: Target): Row[] {
    const line = new Set<Row>();
    for (let row = this.get(target); row && !line.has(row); ) {
      line.add(row);
      const parent = this.#find(row.ppid);
      row = parent && isChildOf(row, parent) ? parent : undefined;
    }
    return [...line].slice(1);
  }

  /** The members of a process group. */
  group(pgid: number): Row[] {
    checkNumber(pgid, 'pgid');
    return this.rows.filter((row) => row.pgid === pgid);
  }

  /** The members of a session. */
  session(sid: number): Row[] {
    checkNumber(sid, 'sid');
    return this.rows.filter((row) => row.sid === sid);
  }

  /** What has happened since `previous`, by token: a reused PID has both exited and started. */
  diff(previous: ProcessTable<Row>): TableDiff<Row> {
    if (!(previous instanceof ProcessTable)) {
      throw wrongType('previous', 'a ProcessTable', previous);
    }
    return diffRows(previous.rows, this.rows, this.#confirmExits);
  }

  /** The form that `ProcessTable.from` reads, in this release and every later one. */
  toJSON(): TableJSON<Row> {
    return { version: 1, complete: this.complete, takenAt: this.takenAt, rows: [...this.rows] };
  }

  #find(pid: number): Row | undefined {
    for (let low = 0, high = this.rows.length; low < high; ) {
      const middle = (low + high) >>> 1;
      const row = this.rows[middle] as Row;
      if (row.pid === pid) return row;
      if (row.pid < pid) low = middle + 1;
      else high = middle;
    }
    return undefined;
  }

  #rowsWithParentId(ppid: number): Row[] {
    if (!this.#byParent) {
      this.#byParent = new Map();
      for (const row of this.rows) addTo(this.#byParent, row.ppid, row);
    }
    return this.#byParent.get(ppid) ?? [];
  }

  #childrenOf(parent: Row): Row[] {
    return this.#rowsWithParentId(parent.pid).filter((row) => isChildOf(row, parent));
  }
}
