// What the system tells of listening sockets.
import type { ProcessRef } from '../core/rows.js';
import { startOf } from '../core/token.js';

export type Protocol = 'tcp' | 'udp';

export interface ListenerQuery {
  /** Undefined for both. */
  protocol: Protocol | undefined;
  /** Undefined for any. */
  port: number | undefined;
  /**
   * If this is not empty, only these processes need be searched, and other holders may be left out.
   */
  among: readonly number[];
  /** True lists the sockets that are connected or only bound too, and looks for no holders. */
  anyState: boolean;
}

/** A process that was seen to hold a socket. */
export interface Holder {
  pid: number;
  /** The raw start time, in digits. */
  start: string;
}

export interface Socket {
  protocol: Protocol;
  address: string;
  port: number;
  /** Of an IPv6 socket: it takes IPv4 too. Windows lists such a socket once in each family instead. */
  isDualStack: boolean;
  /** In any order. Empty if none could be seen. */
  holders: Holder[];
}

export interface ListenerReading {
  sockets: Socket[];
  /** The processes whose sockets we may not read. Any of them may be a holder. */
  withheld: number[];
  /**
   * True if the system hides some processes altogether, so that they are not even in `withheld`.
   */
  hidden: boolean;
}

export type NativeListenerQuery = [
  tcp: boolean,
  udp: boolean,
  port: number,
  among: Int32Array,
  anyState: boolean,
];

export function toNativeListenerQuery(query: ListenerQuery): NativeListenerQuery {
  const { protocol, port = 0, among, anyState } = query;
  return [
    protocol !== 'udp',
    protocol !== 'tcp',
    port,
    new Int32Array(new Set(among)).sort(),
    anyState,
  ];
}

/** Whether a row that was read after the search is of the holder, and not of its PID's next user. */
export function isHolder(row: ProcessRef, holder: Holder): boolean {
  return row.pid === holder.pid && startOf(row.startToken) === BigInt(holder.start);
}
