import { type Check, type Checks, checkOptions, integerFrom, oneOf } from '../core/checks.js';
import type { Target, TreeTarget } from '../core/target.js';
import { currentSystem } from '../system/current.js';
import { type Reads, readInBackground, readNow } from '../system/reads.js';
import type { System } from '../system/system.js';
import { type Listener, searchListeners } from './holders.js';
import { checkRoot, membersOf, type Root } from './root.js';

/** Which sockets `listeners` gives. A socket must satisfy all of these. */
export interface ListenersOptions {
  port?: number | undefined;
  protocol?: 'tcp' | 'udp' | undefined;
  /** Only the sockets that a member of this tree holds. */
  root?: Target | TreeTarget | undefined;
}

interface Request {
  port: number;
  protocol: Listener['protocol'];
  root: Root;
}

export const checkPort: Check<number> = integerFrom(1, 65_535);

const CHECKS: Checks<Request> = {
  port: checkPort,
  protocol: oneOf(['tcp', 'udp']),
  root: checkRoot,
};

function* listenersOf(system: System, request: Partial<Request>): Reads<Listener[]> {
  const { port, protocol, root } = request;
  const everyone = { port, protocol, among: [] };
  if (!root) return (yield* searchListeners(everyone)).found;

  const members = membersOf(system, root);
  const tokens = new Set(members.rows.map((row) => row.startToken));
  const isOurs = ({ holders }: Listener) => holders?.some((row) => tokens.has(row.startToken));
  const pids = new Set(members.rows.map((row) => row.pid));
  if (pids.size === 0 && members.complete) return [];
  // A caller that polls for its server's port pays only for the tree, until there is a socket.
  const tree = yield* searchListeners({ port, protocol, among: [...pids] });
  const isPartlyHidden = !members.complete || tree.withheld.some((pid) => pids.has(pid));
  if (!isPartlyHidden && !tree.found.some(isOurs)) return [];

  // Those outside the tree may share its sockets, and a hidden member may hold any that is unseen.
  const { found } = yield* searchListeners(everyone);
  const mayBeOurs = isPartlyHidden ? found.filter(({ holders }) => holders === null) : [];
  return [...found.filter(isOurs), ...mayBeOurs];
}

/** The listening TCP and bound UDP sockets, and who holds them, in order of port. */
export function listeners(options?: ListenersOptions): Listener[] {
  const system = currentSystem();
  return readNow(system, listenersOf(system, checkOptions(options, CHECKS)));
}

/** The same as `listeners`, read off the main thread. */
export async function listenersAsync(options?: ListenersOptions): Promise<Listener[]> {
  const system = currentSystem();
  return readInBackground(system, listenersOf(system, checkOptions(options, CHECKS)));
}
