// The readers of `run`'s limits.
import type { Reader } from './arguments.js';
import { badValue } from './values.js';

/** In bytes. The units go up by 1024, as for `docker run --memory`. */
export const readSize: Reader<number> = (text, name) => {
  const [, amount, unit = ''] = /^(\d+\.?\d*|\.\d+)(?:([kmgt])i?)?b?$/i.exec(text) ?? [];
  if (amount === undefined) throw badValue(name, 'a size such as 512M or 1.5G', text);
  return Number(amount) * 1024 ** ['', 'k', 'm', 'g', 't'].indexOf(unit.toLowerCase());
};

export const readCount: Reader<number> = (text, name) => {
  if (!/^\d+$/.test(text)) throw badValue(name, 'a whole number', text);
  return Number(text);
};

/** Refuses 0, which some would mean as no limit, and which would end every command at once. */
export function asLimit(read: Reader<number>): Reader<number> {
  return (text, name) => {
    const most = read(text, name);
    if (most > 0) return most;
    throw badValue(name, 'more than zero, or be left out', text);
  };
}
