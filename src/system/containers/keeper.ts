import type { NetConnectOpts, Socket } from 'node:net';
import { bare, ownValue } from '../../core/own.js';
import { builtin } from '../builtins.js';
import { loadAddon } from '../load.js';
import { decodeReport, type KeeperReport, ORDERS, REPORT_BYTES } from './keeper-protocol.js';

/** Puts a socket from the addon in the care of a stream, which closes it when destroyed. */
export function adopt(fd: number, readable: boolean): Socket {
  const net = builtin('node:net');
  // Bun's constructor ignores a descriptor, and its `connect` takes one.
  const socket = ownValue(process.versions, 'bun')
    ? net.connect({ fd } as unknown as NetConnectOpts)
    : new net.Socket(bare({ fd, readable, writable: false }));
  loadAddon().settleLoan(fd);
  return socket;
}

/** The owner's end of a keeper's socket. */
export class Keeper {
  /** Known from just before it starts the command. */
  pid: number | undefined = undefined;
  readonly #addon = loadAddon();
  readonly #fd: number;
  /** Owns the descriptor, so that the end of a Worker closes it too. */
  readonly #socket: Socket;
  #onReport = (report: KeeperReport | null): void => {
    if (report?.kind === 'keeper') this.pid = report.value;
    else this.#early.push(report);
  };
  #onAnswer: ((answer: KeeperReport | null) => void) | undefined;
  /** The answer, and the reports that came in one piece with it. */
  readonly #early: (KeeperReport | null)[] = [];
  #unread: Buffer = Buffer.alloc(0);
  #isGone = false;

  constructor(fd: number) {
    this.#fd = fd;
    this.#socket = adopt(fd, true);
    this.#socket.on('data', (bytes: Buffer) => this.#hear(bytes));
    for (const event of ['end', 'error']) this.#socket.on(event, () => this.#hear(null));
  }

  request(text: string): void {
    this.#send(text, true);
  }

  /** Blocks until it says whether the command has started, as `spawn` blocks until the exec. */
  awaitAnswer(): KeeperReport | null {
    while (this.#early.length === 0) this.#receive(true);
    return this.#early.shift() ?? null;
  }

  /** In place of `awaitAnswer`: `onAnswer` is called from the event loop, or from `catchUp`. */
  whenAnswered(onAnswer: (answer: KeeperReport | null) => void): void {
    this.#onAnswer = onAnswer;
  }

  /** `onReport` hears each report after the answer, and then null when the keeper is gone. */
  listen(onReport: (report: KeeperReport | null) => void): void {
    this.#onReport = onReport;
    for (const report of this.#early.splice(0)) onReport(report);
  }

  /** It does not wait for room: only orders to a keeper that is stopped can fill the socket. */
  order(order: keyof typeof ORDERS): void {
    this.#send(ORDERS[order], false);
  }

  /** Hears now what has been reported so far, without waiting for the event loop. */
  catchUp(): void {
    while (!this.#isGone && this.#receive(false));
  }

  /** Whether waiting for its reports keeps the event loop alive. */
  keepAlive(keeps: boolean): void {
    if (keeps) this.#socket.ref();
    else this.#socket.unref();
  }

  /** To the keeper, this is the owner's death. */
  hangUp(): void {
    this.#socket.destroy();
  }

  // Once the socket is destroyed, its number may be another file's.
  #send(text: string, wait: boolean): void {
    if (!this.#socket.destroyed) this.#addon.send(this.#fd, text, wait);
  }

  #receive(wait: boolean): boolean {
    const bytes = this.#socket.destroyed ? null : this.#addon.receive(this.#fd, wait);
    if (bytes !== undefined) this.#hear(bytes);
    return bytes !== undefined;
  }

  #hear(bytes: Buffer | null): void {
    this.#decode(bytes);
    const onAnswer = this.#onAnswer;
    if (!onAnswer || this.#early.length === 0) return;
    this.#onAnswer = undefined;
    onAnswer(this.#early.shift() ?? null);
  }

  #decode(bytes: Buffer | null): void {
    if (this.#isGone) return;
    if (bytes === null) {
      this.#isGone = true;
      this.#socket.destroy();
      this.#onReport(null);
      return;
    }
    this.#unread = Buffer.concat([this.#unread, bytes]);
    while (this.#unread.length >= REPORT_BYTES) {
      const report = decodeReport(this.#unread.subarray(0, REPORT_BYTES));
      this.#unread = this.#unread.subarray(REPORT_BYTES);
      this.#onReport(report);
    }
  }
}
