// Joins the system's sockets to the rows of the processes that hold them.
import type { ProcessRow } from '../core/rows.js';
import { isHolder, type Protocol, type Socket } from '../system/listeners.js';
import { type Reads, readListeners, readRows } from '../system/reads.js';
import { reachedAt } from './address.js';

/** A listening TCP socket, or a bound UDP socket. */
export interface Listener {
  protocol: 'tcp' | 'udp';
  /** As `server.address()` gives it: `0.0.0.0` or `::` for every address. */
  address: string;
  port: number;
  /** Every process that shares the socket. Null: it is held, and we may not see by whom. */
  holders: ProcessRow[] | null;
}

/** Which sockets are meant. A field that is left out matches anything. */
export interface Endpoint {
  port?: number | undefined;
  protocol?: Protocol | undefined;
  /** As `checkAddress` gives it. */
  address?: string[] | undefined;
}

export interface Search {
  /** In order of port, protocol and address. */
  found: Listener[];
  /** The processes whose sockets we may not read. Any of them may be a holder. */
  withheld: number[];
  /**
   * True if the system hides some processes altogether, so that they are not even in `withheld`.
   */
  hidden: boolean;
}

const MOST_SEARCHES = 4;

function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

function inOrder(a: Listener, b: Listener): number {
  return (
    a.port - b.port || compareText(a.protocol, b.protocol) || compareText(a.address, b.address)
  );
}

function* withRows(sockets: Socket[]): Reads<Listener[]> {
  const pids = sockets.flatMap(({ holders }) => holders.map(({ pid }) => pid));
  const rows = pids.length > 0 ? (yield* readRows({ scope: 'pids', pids })).rows : [];
  const live = new Map(rows.filter((row) => !row.zombie).map((row) => [row.pid, row]));
  return sockets.map(({ isDualStack: _, ...socket }) => {
    const holders = socket.holders.flatMap((holder) => {
      const row = live.get(holder.pid);
      return row && isHolder(row, holder) ? [row] : [];
    });
    return {
      ...socket,
      holders: holders.length > 0 ? holders.sort((a, b) => a.pid - b.pid) : null,
    };
  });
}

/**
 * Finds the listening sockets and their holders. If `among` is not empty, holders other than those
 * processes may be left out.
 */
export function* searchListeners(
  { port, protocol, address }: Endpoint,
  among: readonly number[] = [],
): Reads<Search> {
  for (let searches = 1; ; searches++) {
    const reading = yield* readListeners({ port, protocol, among, anyState: false });
    const sockets = reachedAt(address, reading.sockets);
    // The port's sockets are all at other addresses, so it does not matter who could not be
    // searched.
    if (sockets.length === 0 && reading.sockets.length > 0)
      return { found: [], withheld: [], hidden: false };
    const { withheld, hidden } = reading;
    const found = yield* withRows(sockets);
    // When every holder of a socket has exited since the search, the socket has either closed or
    // gone to a child, as a daemon's does. Only another search tells which.
    const isStale = sockets.some(({ holders }, i) => holders.length > 0 && !found[i]?.holders);
    if (!isStale || searches === MOST_SEARCHES) {
      return { found: found.sort(inOrder), withheld, hidden };
    }
  }
}

/** Whether any socket is open there, also one that is connected or only bound. */
export function* isTaken({ port, protocol, address }: Endpoint): Reads<boolean> {
  const { sockets } = yield* readListeners({ port, protocol, among: [], anyState: true });
  return reachedAt(address, sockets).length > 0;
}
