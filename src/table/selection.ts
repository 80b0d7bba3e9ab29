// The option `pids`, and the pinning that it shares with `root`.
import { arrayOf, type Check, checkPid } from '../core/checks.js';
import type { ProcessRef } from '../core/rows.js';
import { type Claim, checkTarget, claimOf } from '../core/target.js';
import { placeToken, uncheckableToken } from '../core/token.js';
import type { System } from '../system/system.js';

/** A number stands for whoever holds it at each read. Any other target is one process. */
export type Choice = number | Claim;

export const checkChoices: Check<Choice[]> = arrayOf((value, name) =>
  typeof value === 'number' ? checkPid(value, name) : checkTarget(value, name),
);

/** The PID to read, or none if the process is known to be gone without looking. */
export function pidsOf(system: System, claim: Claim): number[] {
  if (claim.token !== undefined) {
    const place = placeToken(claim.token, system.host());
    if (place === 'gone') return [];
    if (place !== 'here') throw uncheckableToken(claim.token, place);
  }
  return claim.pid === undefined || claim.exited ? [] : [claim.pid];
}

/**
 * Gives each claim without a token the token of whoever holds its PID now, so that a later read
 * cannot take another process for it. Numbers stay as they are.
 */
export function pinNow<C extends Choice>(system: System, choices: readonly C[]): (C | Claim)[] {
  const isLoose = (choice: Choice): choice is Claim =>
    typeof choice !== 'number' && choice.token === undefined && !choice.exited;
  const pids = choices.flatMap((choice) => (isLoose(choice) ? pidsOf(system, choice) : []));
  if (pids.length === 0) return [...choices];
  const { rows, unreadable } = system.read({ scope: 'pids', pids });
  const tokens = new Map<unknown, string>(rows.map((row) => [row.pid, row.startToken]));
  const withheld = new Set<unknown>(unreadable.map(({ pid }) => pid));
  return choices.map((choice) => {
    if (!isLoose(choice) || withheld.has(choice.pid)) return choice;
    const token = tokens.get(choice.pid);
    return claimOf(choice.pid, { token, exited: token === undefined });
  });
}

/** The processes that some choices name. */
export class Selection {
  readonly pids: number[] = [];
  readonly #anyHolder = new Set<number>();
  readonly #tokens = new Set<string>();

  constructor(system: System, choices: readonly Choice[]) {
    for (const choice of choices) {
      const claim = typeof choice === 'number' ? claimOf(choice) : choice;
      for (const pid of pidsOf(system, claim)) {
        this.pids.push(pid);
        if (claim.token === undefined) this.#anyHolder.add(pid);
        else this.#tokens.add(claim.token);
      }
    }
  }

  filter<Row extends ProcessRef>(rows: readonly Row[]): Row[] {
    return rows.filter((row) => this.#anyHolder.has(row.pid) || this.#tokens.has(row.startToken));
  }
}
