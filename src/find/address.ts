// Which sockets a connection to an address would reach.
import { builtin } from '../core/builtins.js';
import { type Check, checkString, wrongValue } from '../core/checks.js';
import type { Socket } from '../system/listeners.js';

// A connection to a wildcard goes to the loopback address of its family.
const ALIASES = new Map([
  ['localhost', ['127.0.0.1', '::1']],
  ['0.0.0.0', ['127.0.0.1']],
  ['::', ['::1']],
]);

/** An IPv6 socket may be bound to an IPv4 address, which is then written as `::ffff:127.0.0.1`. */
function unmapped(address: string): string {
  return address.replace(/^::ffff:(?=.*\.)/, '');
}

/** Gives the addresses that the text stands for, each spelt as the system spells it. */
export const checkAddress: Check<string[]> = (value, name) => {
  const { isIP, SocketAddress } = builtin('node:net');
  const text = checkString(value, name);
  const version = isIP(text);
  if (!version && !ALIASES.has(text)) throw wrongValue(name, 'an IP address or "localhost"', text);
  const address =
    version === 6 ? unmapped(new SocketAddress({ address: text, family: 'ipv6' }).address) : text;
  return ALIASES.get(address) ?? [address];
};

function isOfThisMachine(address: string): boolean {
  if (address === '::1' || address.startsWith('127.')) return true;
  const interfaces = Object.values(builtin('node:os').networkInterfaces()).flat();
  return interfaces.some((it) => it?.address === address);
}

/** The kernel prefers a socket with that very address, and then a wildcard of the same family. */
function chosenFor(address: string, sockets: Socket[]): Socket[] {
  const boundTo = (wanted: string) => sockets.filter((it) => unmapped(it.address) === wanted);
  const exact = boundTo(address);
  if (exact.length > 0 || sockets.length === 0 || !isOfThisMachine(address)) return exact;
  if (address.includes(':')) return boundTo('::');
  const wildcards = boundTo('0.0.0.0');
  return wildcards.length > 0 ? wildcards : boundTo('::').filter((it) => it.isDualStack);
}

/**
 * Those of one port's sockets that a connection to any of `addresses` would reach. Without
 * addresses, all of them.
 */
export function reachedAt(addresses: string[] | undefined, sockets: Socket[]): Socket[] {
  if (!addresses) return sockets;
  const chosen = ['tcp', 'udp'].flatMap((protocol) => {
    const rivals = sockets.filter((it) => it.protocol === protocol);
    return addresses.flatMap((address) => chosenFor(address, rivals));
  });
  return [...new Set(chosen)];
}
