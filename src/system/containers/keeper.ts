import type { NetConnectOpts, Socket } from 'node:net';
import { builtin } from '../../core/builtins.js';
import { loadAddon } from '../load.js';
import {
  decodeReport,
  encodeOrder,
  type KeeperReport,
  type Order,
  REPORT_BYTES,
} from './keeper-protocol.js';

// How long an order waits for room. Only a keeper that is stopped lets the socket stay full.
const LONGEST_SEND_MS = 10;

/**
 * Node's own way to close a socket looks at `process.stderr`, and the first look makes a piped stderr
 * non-blocking. A command that shares that pipe would then lose output whenever it is full. Node
 * skips the look if the socket's handle has been closed already.
 */
function closingQuietly(socket: Socket & { _handle?: { close(): void } | null }): Socket {
  const { _destroy } = socket;
  socket._destroy = (error, callback) => {
    socket._handle?.close();
    socket._handle = null;
    _destroy.call(socket, error, callback);
  };
  return socket;
}

/** Puts a socket from the addon in the care of a stream, which closes it when destroyed. */
export function adopt(fd: number, readable: boolean): Socket {
  const net = builtin('node:net');
  // Bun's constructor ignores a descriptor, and its `connect` takes one.
  // `signal` is spelt out, or Node would take one from a polluted Object.prototype.
  const socket = process.versions.bun
    ? net.connect({ fd } as unknown as NetConnectOpts)
    : closingQuietly(new net.Socket({ fd, readable, writable: false, signal: undefined }));
  loadAddon().settleLoan(fd);
  return socket;
}

/** The owner's end of a keeper's socket. */
export class Keeper {
  readonly #addon = loadAddon();
  readonly #fd: number;
  /** Owns the descriptor, so that the end of a Worker closes it too. */
  readonly #socket: Socket;
  #onReport: ((report: KeeperReport | null) => void) | undefined;
  #unread: Buffer = Buffer.alloc(0);

  /** `onReport` hears each report, and then null when the keeper is gone. */
  constructor(fd: number, onReport: (report: KeeperReport | null) => void) {
    this.#fd = fd;
    this.#onReport = onReport;
    this.#socket = adopt(fd, true);
    this.#socket.on('data', (bytes: Buffer) => this.#hear(bytes));
    for (const event of ['end', 'error']) this.#socket.on(event, () => this.#hear(null));
  }

  request(bytes: Buffer): void {
    this.#send(bytes, -1);
  }

  order(...orders: Order[]): void {
    this.#send(Buffer.from(orders.map(encodeOrder).join('')), LONGEST_SEND_MS);
  }

  /** Hears now what has been reported, and blocks for up to `ms` if that is nothing. */
  catchUp(ms = 0): void {
    for (let waitMs = Math.ceil(ms); this.#onReport; waitMs = 0) {
      const bytes = this.#socket.destroyed ? null : this.#addon.receive(this.#fd, waitMs);
      if (bytes === undefined) return;
      this.#hear(bytes);
    }
  }

  /** Whether waiting for its reports keeps the event loop alive. */
  keepAlive(keeps: boolean): void {
    if (keeps) this.#socket.ref();
    else this.#socket.unref();
  }

  /** To the keeper, this is the owner's death. Nothing more is heard of it. */
  hangUp(): void {
    this.#onReport = undefined;
    this.#socket.destroy();
  }

  // Once the socket is destroyed, its number may be another file's.
  #send(bytes: Buffer, waitMs: number): void {
    if (!this.#socket.destroyed) this.#addon.send(this.#fd, bytes, waitMs);
  }

  // `onReport` may call `catchUp`, which comes back here. So each report leaves the buffer first.
  #hear(bytes: Buffer | null): void {
    if (bytes) this.#unread = Buffer.concat([this.#unread, bytes]);
    while (this.#unread.length >= REPORT_BYTES) {
      const report = decodeReport(this.#unread.subarray(0, REPORT_BYTES));
      this.#unread = this.#unread.subarray(REPORT_BYTES);
      this.#onReport?.(report);
    }
    if (bytes) return;
    const onReport = this.#onReport;
    this.hangUp();
    onReport?.(null);
  }
}
