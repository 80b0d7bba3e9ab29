import type { ChildProcess, SpawnOptions, StdioOptions } from 'node:child_process';
import type { NetConnectOpts, Socket } from 'node:net';
import { builtin } from './builtins.js';
import {
  decodeReport,
  encodeRequest,
  type KeeperReport,
  type KeeperRequest,
  ORDERS,
  REPORT_BYTES,
} from './keeper-protocol.js';
import { keeperPath, loadAddon } from './load.js';
import { callNative } from './native-errors.js';

/** One entry for each of the command's descriptors. */
export type StdioList = Exclude<StdioOptions, string>;

/** Puts a socket's descriptor in the care of a stream, which closes it when destroyed. */
function adopt(fd: number, readable: boolean): Socket {
  const net = builtin('node:net');
  // Bun's constructor ignores a descriptor, and its `connect` takes one.
  if (process.versions.bun) return net.connect({ fd } as unknown as NetConnectOpts);
  return new net.Socket({ fd, readable, writable: false });
}

/** A keeper process, and our end of its socket. */
export class Keeper {
  /** Its streams and IPC channel are the command's. */
  readonly process: ChildProcess;
  /** Hears each report, and then null when the keeper is gone. */
  onReport: (report: KeeperReport | null) => void = () => {};
  readonly #addon = loadAddon();
  readonly #fd: number;
  /** Owns the descriptor, so that the end of a Worker closes it too. */
  readonly #socket: Socket;
  #unread: Buffer = Buffer.alloc(0);
  #isGone = false;

  /** Throws what `spawn` throws. */
  constructor(stdio: StdioList, serialization: SpawnOptions['serialization']) {
    const [ours, theirs] = callNative(() => this.#addon.socketPair());
    this.#fd = ours;
    this.#socket = adopt(ours, true);
    const farEnd = adopt(theirs, false);
    try {
      this.process = builtin('node:child_process').spawn(keeperPath(), [`${stdio.length}`], {
        stdio: [...stdio, theirs],
        serialization,
      });
    } catch (error) {
      this.#socket.destroy();
      throw error;
    } finally {
      farEnd.destroy();
    }
    this.process.unref();
    this.process.once('exit', () => this.catchUp());
    this.#socket.on('data', (bytes: Buffer) => this.#hear(bytes));
    for (const event of ['end', 'error']) this.#socket.on(event, () => this.#hear(null));
  }

  /** Blocks until the first report, as `spawn` blocks until the exec. */
  start(request: KeeperRequest): KeeperReport | null {
    let answer: KeeperReport | null | undefined;
    this.onReport = (report) => {
      answer ??= report;
    };
    this.#send(encodeRequest(request));
    while (answer === undefined) this.#receive(true);
    return answer;
  }

  order(order: keyof typeof ORDERS): void {
    this.#send(ORDERS[order]);
  }

  /** Hears now what has been reported so far, without waiting for the event loop. */
  catchUp(): void {
    while (!this.#isGone && this.#receive(false));
  }

  /** Has it look at the tree again, even if someone has stopped it. */
  wake(): void {
    if (!this.#isGone) this.process.kill('SIGCONT');
  }

  /** Whether waiting for its reports keeps the event loop alive. */
  keepAlive(keeps: boolean): void {
    if (keeps) this.#socket.ref();
    else this.#socket.unref();
  }

  // Once the socket is destroyed, its number may be another file's.
  #send(text: string): void {
    if (!this.#socket.destroyed) this.#addon.sendAll(this.#fd, text);
  }

  #receive(wait: boolean): boolean {
    const bytes = this.#socket.destroyed ? null : this.#addon.receive(this.#fd, wait);
    if (bytes !== undefined) this.#hear(bytes);
    return bytes !== undefined;
  }

  #hear(bytes: Buffer | null): void {
    if (this.#isGone) return;
    if (bytes === null) {
      this.#isGone = true;
      this.#socket.destroy();
      this.onReport(null);
      return;
    }
    this.#unread = Buffer.concat([this.#unread, bytes]);
    while (this.#unread.length >= REPORT_BYTES) {
      const report = decodeReport(this.#unread.subarray(0, REPORT_BYTES));
      this.#unread = this.#unread.subarray(REPORT_BYTES);
      this.onReport(report);
    }
  }
}
