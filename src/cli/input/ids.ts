// PIDs and tokens as text. The library takes a token as opaque, but the command has to tell a
// damaged one from a good one, and to name the PID of a process that is gone.
// biome-ignore-start lint/style/noRestrictedImports: a token's form has one home, which holds no state
import { MAX_PID } from '../../core/checks.js';
import { parseToken } from '../../core/token.js';
// biome-ignore-end lint/style/noRestrictedImports: the rest goes through the public API

export const PID_RANGE = `from 1 to ${MAX_PID}`;

export function isPid(value: unknown): value is number {
  return typeof value === 'number' && Number.isInteger(value) && value >= 1 && value <= MAX_PID;
}

/** True also for a token that is damaged, or from a newer version. */
export function looksLikeToken(text: string): boolean {
  return /^pt\d+:/.test(text);
}

/** Undefined unless this version can read the token. */
export function pidOfToken(text: string): number | undefined {
  return parseToken(text)?.pid;
}
