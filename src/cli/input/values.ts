// The readers of option values.
import { describe } from '../../core/checks.js';
import { checkSignal, type Platform, type Signal } from '../../core/signals.js';
import { codeOf, Exit, Failure } from '../failure.js';
import type { Reader } from './arguments.js';

export const DEFAULT_GRACE_MS = 5000;

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function badValue(name: string, expected: string, text: string): Failure {
  return new Failure(Exit.usage, `${name} must be ${expected}, not ${describe(text)}`);
}

/** In milliseconds. A bare number is seconds, as for sleep(1) and timeout(1). */
export const readDuration: Reader<number> = (text, name) => {
  if (/^inf(inity)?$/i.test(text)) return Number.POSITIVE_INFINITY;
  const [, amount, unit = 's'] = /^(\d+\.?\d*|\.\d+)(ms|[smhd])?$/.exec(text) ?? [];
  if (amount === undefined) throw badValue(name, 'a duration such as 500ms, 2s or 1.5m', text);
  return Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
};

/** Takes what kill(1) takes: TERM, SIGTERM, term or 15. */
export const readSignal: Reader<Signal> = (text, name) => {
  const spelt = /^\d+$/.test(text) ? Number(text) : `SIG${text.toUpperCase().replace(/^SIG/, '')}`;
  try {
    if (spelt !== 0) return checkSignal(spelt, name, process.platform as Platform);
  } catch (error) {
    if (codeOf(error) !== 'ERR_UNKNOWN_SIGNAL') throw error;
  }
  throw badValue(name, 'a signal such as TERM, SIGINT or 9', text);
};

export function readChoice<const T extends string>(choices: readonly T[]): Reader<T> {
  return (text, name) => {
    if (choices.includes(text as T)) return text as T;
    throw badValue(name, `one of ${choices.join(', ')}`, text);
  };
}
