// What a port means to `find`, whose results get killed so that the port comes free.
import { type Checks, integerFrom, oneOf } from '../core/checks.js';
import { ProcessTableError, withCode } from '../core/errors.js';
import type { Protocol } from '../system/listeners.js';
import type { Reads } from '../system/reads.js';
import type { System } from '../system/system.js';
import { checkAddress } from './address.js';
import type { Candidates } from './candidates.js';
import { type Endpoint, isTaken, type Search, searchListeners } from './holders.js';

export const ENDPOINT_CHECKS: Checks<Endpoint> = {
  port: integerFrom(1, 65_535),
  protocol: oneOf(['tcp', 'udp']),
  address: checkAddress,
};

/** Throws if one of `options` is given without a port. */
export function checkHasPort(endpoint: Endpoint, ...options: (keyof Endpoint)[]): void {
  const alone = endpoint.port === undefined && options.find((key) => endpoint[key] !== undefined);
  if (!alone) return;
  throw withCode(new TypeError(`"options.${alone}" needs a "port" too`), 'ERR_MISSING_ARGS');
}

/**
 * The endpoint for each protocol, in the order to try until one has a listener. TCP comes first: a
 * UDP client looks like a UDP server, and may have been given the number of a TCP server's port.
 */
export function byProtocol({ port, address, protocol }: Endpoint): Endpoint[] {
  const protocols: Protocol[] = protocol ? [protocol] : ['tcp', 'udp'];
  return protocols.map((it) => ({ port, address, protocol: it }));
}

function* searchPort(endpoint: Endpoint): Reads<Search> {
  const doubts: Search = { found: [], withheld: [], hidden: false };
  for (const where of byProtocol(endpoint)) {
    const search = yield* searchListeners(where);
    if (search.found.length > 0) return search;
    doubts.withheld.push(...search.withheld);
    doubts.hidden ||= search.hidden;
  }
  return doubts;
}

function inUse({ port }: Endpoint, byWhom: string): ProcessTableError {
  return new ProcessTableError(`EACCES: port ${port} is in use${byWhom}`, { code: 'EACCES' });
}

/**
 * Narrows the candidates to the port's holders. Throws if their death would not free it. `excluded`
 * gives the PIDs that `find` will not return: those of the caller and its ancestors, or none.
 */
export function* keepHolders(
  system: System,
  candidates: Candidates,
  query: Endpoint,
  excluded: () => ReadonlySet<number>,
): Reads<void> {
  const { found, withheld, hidden } = yield* searchPort(query);
  const unseen = found.find((listener) => listener.holders === null);
  if (unseen) {
    throw inUse(
      query,
      ` at ${unseen.address}, but the system will not show by whom. ` +
        "The holder may be another user's process, or be outside this container",
    );
  }
  const holders = found.flatMap((listener) => listener.holders ?? []);
  const leftOut = holders.filter((row) => excluded().has(row.pid));
  const ancestor = leftOut.find((row) => row.pid !== system.pid);
  if (ancestor) throw inUse(query, ` by process ${ancestor.pid}, an ancestor of this one`);
  const staysTaken = found.length > 0 ? leftOut.length > 0 : yield* isTaken(query);
  candidates.keepOnly(holders, withheld, !hidden && !staysTaken);
}
