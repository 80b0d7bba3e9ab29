// The kills that `top` starts, one at a time, and the words for them.
import {
  type KillOptions,
  type KillReport,
  killTree,
  killTreeSync,
  type ProcessRow,
  ProcessTreeKillError,
} from '../../index.js';
import { SPARE_ALL } from '../dry-run.js';
import { messageOf } from '../failure.js';
import { failureOf, tally } from '../output/kill-report.js';
import { learnPrograms, nameProcesses } from '../output/names.js';

/** A kill that the user has yet to confirm. */
export interface Proposal {
  token: string;
  /** As "4242 (node)". */
  name: string;
  /** How many others the kill would reach, orphans included. */
  others: number;
}

export interface Notice {
  text: string;
  isFailure: boolean;
}

function rehearse(token: string): KillReport['processes'] {
  try {
    return killTreeSync(token, SPARE_ALL).processes;
  } catch (error) {
    if (error instanceof ProcessTreeKillError) return error.report.processes;
    throw error;
  }
}

/** What a kill of this tree would reach, or why there can be none. */
export function propose(row: ProcessRow): Proposal | Notice {
  const refusal = (text: string): Notice => ({ text, isFailure: true });
  if (row.pid === process.pid) return refusal(`Process ${row.pid} is this command: q quits`);
  try {
    const live = rehearse(row.startToken).filter((it) => !['gone', 'reused'].includes(it.outcome));
    if (live.length === 0) return refusal(`Process ${row.pid} has exited already`);
    learnPrograms(live);
    const others = live.filter(({ pid }) => pid !== row.pid).length;
    return { token: row.startToken, name: nameProcesses([row]), others };
  } catch (error) {
    return refusal(messageOf(error));
  }
}

async function outcomeOf({ token, name }: Proposal, options: KillOptions): Promise<Notice> {
  try {
    return { text: `${name}: ${tally(await killTree(token, options))}`, isFailure: false };
  } catch (error) {
    const account =
      error instanceof ProcessTreeKillError
        ? `${tally(error.report)}; ${failureOf(error.report, error)?.message}`
        : messageOf(error);
    return { text: `${name}: ${account}`, isFailure: true };
  }
}

export class Killer {
  /** That a kill is under way, or how the last one ended. */
  notice: Notice | undefined;
  /** Resolves when the kill that is under way has ended. It never rejects. */
  running: Promise<void> | undefined;
  readonly #force = new AbortController();
  readonly #options: KillOptions;

  constructor(graceMs: number) {
    this.#options = { graceMs, force: this.#force.signal };
  }

  start(proposal: Proposal, onEnd: () => void): void {
    this.notice = { text: `Killing ${proposal.name}...`, isFailure: false };
    this.running = outcomeOf(proposal, this.#options).then((outcome) => {
      this.notice = outcome;
      this.running = undefined;
      onEnd();
    });
  }

  skipGrace(): void {
    this.#force.abort();
  }
}
