import type { ProcessRow } from '../core/rows.js';
import { type Reads, readRows } from '../system/reads.js';
import { isAlive, type Reading } from '../system/system.js';
import type { Answer, Condition, TestedRow } from './conditions.js';

interface Candidate {
  /** Undefined until its row has been read. */
  token: string | undefined;
  /** False once a value has been withheld. It then never matches, but can still be ruled out. */
  isSure: boolean;
}

const KTHREADD = 2;

/**
 * Linux lists its own threads as processes. They have no arguments, variables, folder or sockets, so
 * they withhold nothing; were they counted, no table would be complete.
 */
function kernelThreadTest(reading: Reading): (row: ProcessRow) => boolean {
  const parent = reading.rows.find((row) => row.pid === KTHREADD);
  const hasThem = parent?.name === 'kthreadd' && parent.ppid === 0;
  return (row) => hasThem && row.sid === 0 && (row === parent || row.ppid === KTHREADD);
}

/** The processes that may still match a query. It starts as everyone, and only ever shrinks. */
export class Candidates {
  /** How many exited, with no doubt against them so far, between one read and the next. */
  exits = 0;
  #byPid: Map<number, Candidate> | undefined;
  #mayLackSome = false;
  readonly #kernelThreads = new Set<number>();

  /** Whether nobody has been left out for want of knowledge. */
  get isComplete(): boolean {
    return !this.#mayLackSome && [...(this.#byPid?.values() ?? [])].every(({ isSure }) => isSure);
  }

  /** Undefined while it is still everyone. */
  get pids(): number[] | undefined {
    return this.#byPid && [...this.#byPid.keys()];
  }

  get isEmpty(): boolean {
    return this.#byPid?.size === 0;
  }

  /** Keeps `rows`, and as unsure the processes in `unsure`. `isWhole`: nobody else could belong. */
  keepOnly(rows: readonly ProcessRow[], unsure: readonly number[], isWhole: boolean): void {
    const kept = new Map<number, Candidate>();
    const keep = (pid: number, token: string | undefined, isSure: boolean) => {
      const known = this.#byPid ? this.#byPid.get(pid) : { token, isSure };
      if (!known || (token && known.token && token !== known.token)) return;
      kept.set(pid, { token: token ?? known.token, isSure: isSure && known.isSure });
    };
    for (const pid of unsure) keep(pid, undefined, false);
    for (const row of rows) keep(row.pid, row.startToken, true);
    this.#byPid = kept;
    if (!isWhole) this.#mayLackSome = true;
  }

  /** Reads the candidates for what `conditions` need, and returns the rows of those who pass. */
  *narrow(conditions: readonly Condition[]): Reads<ProcessRow[]> {
    if (this.isEmpty) return [];
    const columns = conditions.flatMap((condition) => condition.columns);
    const variables = conditions.flatMap((condition) => condition.variables);
    const reading = yield* readRows({
      scope: this.#byPid ? 'pids' : 'all',
      pids: this.pids ?? [],
      columns,
      env: variables.length > 0 ? variables : undefined,
    });
    const isKernelThread = kernelThreadTest(reading);
    const live = reading.rows.filter((row) => isAlive(row, reading));
    this.#countExits(live);

    const passed: ProcessRow[] = [];
    const unsure = reading.unreadable.filter(({ exited }) => !exited).map(({ pid }) => pid);
    for (const row of live) {
      if (isKernelThread(row)) this.#kernelThreads.add(row.pid);
      const answer = answerAll(conditions, row as TestedRow);
      const isInDoubt = answer === null || this.#byPid?.get(row.pid)?.isSure === false;
      if (answer === false || (isInDoubt && this.#kernelThreads.has(row.pid))) continue;
      if (isInDoubt) unsure.push(row.pid);
      else passed.push(row);
    }
    this.keepOnly(passed, unsure, reading.settled && !reading.hidden);
    return passed.filter((row) => this.#byPid?.has(row.pid));
  }

  #countExits(live: readonly ProcessRow[]): void {
    const tokens = new Set(live.map((row) => row.startToken));
    for (const { token, isSure } of this.#byPid?.values() ?? []) {
      if (isSure && token && !tokens.has(token)) this.exits++;
    }
  }

  remove(pids: Iterable<number>): void {
    for (const pid of pids) this.#byPid?.delete(pid);
  }

  /** Gives up on those in doubt, so that no more is read of them. */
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
