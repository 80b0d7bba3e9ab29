import { checkOptions } from '../core/checks.js';
import type { Target, TreeTarget } from '../core/target.js';
import { currentSystem } from '../system/current.js';
import { type Reads, readInBackground, readNow } from '../system/reads.js';
import type { System } from '../system/system.js';
import { type Endpoint, type Listener, searchListeners } from './holders.js';
import { checkHasPort, ENDPOINT_CHECKS } from './port.js';
import { checkRoot, type Members, membersOf, type Root } from './root.js';

/** Which sockets `listeners` gives. A socket must satisfy all of these. */
export interface ListenersOptions {
  port?: number | undefined;
  protocol?: 'tcp' | 'udp' | undefined;
  /** With `port`: only the sockets that a connection to this IP address, or `localhost`, would reach. */
  address?: string | undefined;
  /** Only the sockets that a member of this tree holds. */
  root?: Target | TreeTarget | undefined;
}

/**
 * The sockets that a member holds. If some member is hidden, the sockets with no visible holder are
 * appended, as it may hold them.
 */
export function* listenersAmong(members: Members, endpoint: Endpoint): Reads<Listener[]> {
  const tokens = new Set(members.rows.map((row) => row.startToken));
  const isOurs = ({ holders }: Listener) => holders?.some((row) => tokens.has(row.startToken));
  const pids = new Set(members.rows.map((row) => row.pid));
  if (pids.size === 0 && members.complete) return [];
  // A caller that polls for its server's port pays only for the tree, until there is a socket.
  const tree = yield* searchListeners(endpoint, [...pids]);
  const isPartlyHidden = !members.complete || tree.withheld.some((pid) => pids.has(pid));
  if (!isPartlyHidden && !tree.found.some(isOurs)) return [];

  // Now search every process: outsiders may share the tree's sockets, and a hidden member may hold
  // any socket that has no visible holder.
  const { found } = yield* searchListeners(endpoint);
  const mayBeOurs = isPartlyHidden ? found.filter(({ holders }) => holders === null) : [];
  return [...found.filter(isOurs), ...mayBeOurs];
}

function* listenersOf(system: System, options: unknown): Reads<Listener[]> {
  const request = checkOptions<Endpoint & { root: Root }>(options, {
    ...ENDPOINT_CHECKS,
    root: checkRoot,
  });
  checkHasPort(request, 'address');
  if (!request.root) return (yield* searchListeners(request)).found;
  return yield* listenersAmong(membersOf(system, request.root), request);
}

/** The listening TCP and bound UDP sockets, and who holds them, in order of port. */
export function listeners(options?: ListenersOptions): Listener[] {
  const system = currentSystem();
  return readNow(system, listenersOf(system, options));
}

/** The same as `listeners`, read off the main thread. */
export async function listenersAsync(options?: ListenersOptions): Promise<Listener[]> {
  const system = currentSystem();
  return readInBackground(system, listenersOf(system, options));
}
