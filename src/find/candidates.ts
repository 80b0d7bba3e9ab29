import type { ProcessRow } from '../core/rows.js';
import { type Reads, readRows } from '../system/reads.js';
import { isAlive } from '../system/system.js';
import type { Answer, Condition, TestedRow } from './conditions.js';

interface Candidate {
  /** Undefined until it has been read. */
  row: ProcessRow | undefined;
  /** False once a value has been withheld. It then never matches, but can still be ruled out. */
  isSure: boolean;
}

const KTHREADD = 2;

/**
 * Linux lists its own threads as processes. They have no arguments, variables, folder or sockets, so
 * they withhold nothing; were they counted, no table would be complete.
 */
function* withoutKernelThreads(rows: ProcessRow[]): Reads<ProcessRow[]> {
  const others = rows.filter(
    ({ pid, ppid, sid }) => sid !== 0 || (pid !== KTHREADD && ppid !== KTHREADD),
  );
  if (others.length === rows.length) return rows;
  // In a container that PID is an ordinary process's.
  const [parent] = (yield* readRows({ scope: 'pids', pids: [KTHREADD] })).rows;
  return parent?.name === 'kthreadd' && parent.ppid === 0 ? others : rows;
}

/** The processes that may still match a query. It starts as everyone, and only ever shrinks. */
export class Candidates {
  /** How many sure candidates have exited between one read and the next. */
  exits = 0;
  #byPid: Map<number, Candidate> | undefined;
  #mayLackSome = false;

  /**
   * False if a process that might match has been, or will be, left out because it could not be
   * read.
   */
  get isComplete(): boolean {
    return !this.#mayLackSome && [...(this.#byPid?.values() ?? [])].every(({ isSure }) => isSure);
  }

  /** The candidates' PIDs. Undefined while every process is still a candidate. */
  get pids(): number[] | undefined {
    return this.#byPid && [...this.#byPid.keys()];
  }

  /**
   * The last rows of the candidates that have passed every condition so far, with no value
   * withheld.
   */
  get sureRows(): ProcessRow[] {
    return [...(this.#byPid?.values() ?? [])].flatMap(({ row, isSure }) => (isSure && row) || []);
  }

  get isEmpty(): boolean {
    return this.#byPid?.size === 0;
  }

  /**
   * Drops every candidate but those in `rows` and in `unsure`, and marks the latter as unsure.
   * `isWhole` is false if the two lists may lack a process that qualifies.
   */
  keepOnly(rows: readonly ProcessRow[], unsure: readonly number[], isWhole: boolean): void {
    const kept = new Map<number, Candidate>();
    const keep = (pid: number, row: ProcessRow | undefined, isSure: boolean) => {
      const known = this.#byPid ? this.#byPid.get(pid) : { row, isSure };
      if (!known || (row && known.row && row.startToken !== known.row.startToken)) return;
      kept.set(pid, { row: row ?? known.row, isSure: isSure && known.isSure });
    };
    for (const pid of unsure) keep(pid, undefined, false);
    for (const row of rows) keep(row.pid, row, true);
    this.#byPid = kept;
    if (!isWhole) this.#mayLackSome = true;
  }

  /**
   * Reads the candidates for what `conditions` need, and returns the rows of those who pass. With
   * `only` it reads just those, and the others stay as they are.
   */
  *narrow(conditions: readonly Condition[], only = this.pids): Reads<ProcessRow[]> {
    if (only?.length === 0) return [];
    const isRead = new Set(only);
    const others = [...(this.#byPid ?? [])].filter(([pid]) => !isRead.has(pid));
    const columns = conditions.flatMap((condition) => condition.columns);
    const variables = conditions.flatMap((condition) => condition.variables);
    const reading = yield* readRows({
      scope: only ? 'pids' : 'all',
      pids: only ?? [],
      columns,
      env: variables.length > 0 ? variables : undefined,
    });
    const live = reading.rows.filter((row) => isAlive(row, reading));
    this.#countExits(only ?? [], live);

    const passed: ProcessRow[] = [];
    const inDoubt: ProcessRow[] = [];
    for (const row of live) {
      const answer = answerAll(conditions, row as TestedRow);
      if (answer === false) continue;
      if (answer === null || this.#byPid?.get(row.pid)?.isSure === false) inDoubt.push(row);
      else passed.push(row);
    }
    const unreadable = reading.unreadable.filter(({ exited }) => !exited);
    const unsure = [...unreadable, ...(yield* withoutKernelThreads(inDoubt))].map(({ pid }) => pid);
    this.keepOnly(passed, unsure, reading.settled && !reading.hidden);
    for (const [pid, candidate] of others) this.#byPid?.set(pid, candidate);
    return passed.filter((row) => this.#byPid?.has(row.pid));
  }

  #countExits(sought: readonly number[], live: readonly ProcessRow[]): void {
    const tokens = new Set(live.map((row) => row.startToken));
    for (const pid of sought) {
      const known = this.#byPid?.get(pid);
      if (known?.isSure && known.row && !tokens.has(known.row.startToken)) this.exits++;
    }
  }

  remove(pids: Iterable<number>): void {
    for (const pid of pids) this.#byPid?.delete(pid);
  }

  /**
   * Drops the unsure candidates, so that no more is read of them. If there were any, the result is
   * incomplete.
   */
  dropUnsure(): void {
    this.#mayLackSome = !this.isComplete;
    for (const [pid, { isSure }] of this.#byPid ?? []) if (!isSure) this.#byPid?.delete(pid);
  }
}

function answerAll(conditions: readonly Condition[], row: TestedRow): Answer {
  let all: Answer = true;
  for (const condition of conditions) {
    const answer = condition.test(row);
    if (answer === false) return false;
    if (answer === null) all = null;
  }
  return all;
}
