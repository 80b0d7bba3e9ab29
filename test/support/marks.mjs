// The mark on Linux, worked out and read without proctable.
import { readFileSync } from 'node:fs';

export const UNMARKED = 'unlimited';

/** The soft RLIMIT_LOCKS of a process, as /proc shows it. */
export function limitOf(pid) {
  return /^Max file locks +(\S+)/m.exec(readFileSync(`/proc/${pid}/limits`, 'latin1'))[1];
}

/** The limit that marks the descendants of a token's process. It is stored, so it never changes. */
export function limitFor(token) {
  const [, pid, start, boot, namespace] = token.split(':');
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(`${boot}:${namespace}`)) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  }
  const mark = (BigInt(start) << 22n) | BigInt(pid);
  return String((0x270n << 53n) | BigInt.asUintN(53, mark ^ hash));
}
