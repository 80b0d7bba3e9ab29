// The readers of option values.

import { isIP } from 'node:net';
import { Exit, Failure } from '../failure.js';
import { quote } from '../output/escape.js';
import type { Reader } from './arguments.js';

export const DEFAULT_GRACE_MS = 5000;

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function badValue(name: string, expected: string, text: string): Failure {
  return new Failure(Exit.usage, `${name} must be ${expected}, not ${quote(text)}`);
}

/** For a message about a word that may be NAME=VALUE, whose value may be a secret. */
export function withoutValue(word: string): string {
  return word.replace(/^(\w+)=.+/s, '$1=VALUE');
}

/** In milliseconds. A bare number is seconds, as for sleep(1) and timeout(1). */
export const readDuration: Reader<number> = (text, name) => {
  if (/^inf(inity)?$/i.test(text)) return Number.POSITIVE_INFINITY;
  const [, amount, unit = 's'] = /^(\d+\.?\d*|\.\d+)(ms|[smhd])?$/.exec(text) ?? [];
  if (amount === undefined) throw badValue(name, 'a duration such as 500ms, 2s or 1.5m', text);
  return Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
};

export const readInterval: Reader<number> = (text, name) => {
  const ms = readDuration(text, name);
  if (ms > 0 && Number.isFinite(ms)) return ms;
  throw badValue(name, 'finite and more than zero', text);
};

export const readPort: Reader<number> = (text, name) => {
  const port = Number(/^:?(\d+)$/.exec(text)?.[1]);
  if (port >= 1 && port <= 65_535) return port;
  throw badValue(name, 'a port from 1 to 65535', text);
};

/** The items of a list as ps(1) takes it and pgrep(1) prints it: between commas or white space. */
export function itemsOf(text: string): string[] {
  return text.trim().split(/\s*,\s*|\s+/);
}

export function readChoice<const T extends string>(choices: readonly T[]): Reader<T> {
  return (text, name) => {
    if (choices.includes(text as T)) return text as T;
    throw badValue(name, `one of ${choices.join(', ')}`, text);
  };
}

const readAddress: Reader<string> = (text, name) => {
  const address = text.replace(/^\[(.*)\]$/, '$1');
  if (address === 'localhost' || isIP(address)) return address;
  throw badValue(name, 'an IP address or localhost', text);
};

/** What narrows a `--port`. */
export const ENDPOINT_OPTIONS = {
  protocol: { read: readChoice(['tcp', 'udp']), once: true },
  address: { read: readAddress, once: true },
} as const;

export function needPort(values: object, ...options: (keyof typeof ENDPOINT_OPTIONS)[]): void {
  const alone = !('port' in values) && options.find((option) => option in values);
  if (alone) throw new Failure(Exit.usage, `--${alone} needs --port`);
}
