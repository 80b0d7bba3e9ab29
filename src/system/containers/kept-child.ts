import type { ChildProcess } from 'node:child_process';
import { EventEmitter } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { builtin } from '../../core/builtins.js';
import { DISPOSE } from '../../core/dispose.js';
import { withCode } from '../../core/errors.js';
import { checkSignal, type Platform, type Signal } from '../../core/signals.js';
import type { Launch, StdioList } from '../container.js';
import { nextTick } from '../originals.js';

type Stream = Readable | Writable | null | undefined;

// The methods that add or remove listeners. `once` and `prependOnceListener` call these.
const LISTENER_METHODS = [
  'on',
  'addListener',
  'prependListener',
  'off',
  'removeListener',
  'removeAllListeners',
] as const;

/** How a `KeptChild` reaches its command, once that has started. */
export interface Running {
  pid: number;
  /** False if the command is gone. */
  signal(signal: Signal): boolean;
  keepAlive(keeps: boolean): void;
}

/**
 * Streams that have already ended, for a command whose keeper was never spawned and so has no
 * pipes.
 */
function endedStreams(stdio: StdioList): Stream[] {
  const { PassThrough } = builtin('node:stream');
  return stdio.map((entry, fd) => {
    if (entry !== 'pipe' && entry !== 'overlapped') return null;
    return fd === 0 ? new PassThrough() : new PassThrough().end();
  });
}

/** What a ChildProcess would be if the command were our child, and not the keeper's. */
export class KeptChild extends EventEmitter implements ChildProcess {
  readonly spawnfile: string;
  readonly spawnargs: string[];
  readonly stdio: ChildProcess['stdio'];
  stdin: Writable | null;
  stdout: Readable | null;
  stderr: Readable | null;
  pid: number | undefined = undefined;
  exitCode: number | null = null;
  signalCode: NodeJS.Signals | null = null;
  killed = false;
  // As on a ChildProcess, these are there only with an IPC channel.
  declare send: ChildProcess['send'];
  declare disconnect: ChildProcess['disconnect'];
  readonly #platform: Platform;
  readonly #carrier: ChildProcess | undefined;
  #running: Running | undefined;
  #closesLeft = 1;

  /**
   * `carrier` is the keeper's ChildProcess, whose streams and IPC channel the command has
   * inherited.
   */
  constructor(launch: Launch, platform: Platform, carrier?: ChildProcess) {
    super();
    this.spawnfile = launch.file;
    this.spawnargs = launch.argv;
    this.#platform = platform;
    this.#carrier = carrier;
    // Node sets up no streams when it is out of descriptors.
    const streams = carrier?.stdio?.slice(0, launch.stdio.length) ?? endedStreams(launch.stdio);
    this.stdio = streams as ChildProcess['stdio'];
    [this.stdin, this.stdout, this.stderr] = this.stdio;
    // Node would destroy stdin when the carrier exits, which we may hear of before the command's end.
    if (carrier) Reflect.set(carrier, 'stdin', null);
    for (const stream of streams.slice(1)) if (stream) this.#closeAfter(stream, 'close');
    if (carrier?.connected) this.#relayMessages(carrier);
    else if (launch.stdio.includes('ipc')) this.#refuseMessages();
  }

  get connected(): boolean {
    return this.#carrier?.connected ?? false;
  }

  get channel(): ChildProcess['channel'] {
    return this.#carrier?.channel;
  }

  kill(signal: Signal = 'SIGTERM'): boolean {
    // Node takes a name in either case.
    const named = typeof signal === 'string' ? signal.toUpperCase() : signal;
    const checked = checkSignal(named, 'signal', this.#platform);
    try {
      if (!this.#running?.signal(checked)) return false;
    } catch (error) {
      this.emit('error', error);
      return false;
    }
    this.killed = true;
    return true;
  }

  ref(): void {
    this.#running?.keepAlive(true);
  }

  unref(): void {
    this.#running?.keepAlive(false);
  }

  declare [Symbol.dispose]: () => void;

  [DISPOSE](): void {
    if (!this.killed) this.kill();
  }

  /** Emits `spawn` on the next tick. */
  start(running: Running): void {
    this.pid = running.pid;
    this.#running = running;
    nextTick(() => this.emit('spawn'));
  }

  /** Emits `error`, and in due course `close`. */
  fail(error: NodeJS.ErrnoException): void {
    this.exitCode = error.errno ?? -1;
    this.#finish(() => this.emit('error', error));
  }

  /** Emits `exit`, and in due course `close`. */
  exit(code: number | null, signal: NodeJS.Signals | null): void {
    this.exitCode = code;
    this.signalCode = signal;
    this.#finish(() => this.emit('exit', code, signal));
  }

  #finish(announce: () => void): void {
    this.#running = undefined;
    this.stdin?.destroy();
    announce();
    // A stream that nobody reads would never close. Listeners of `exit` get a last chance at it.
    nextTick(() => {
      for (const stream of this.stdio.slice(1) as (Readable | null)[]) {
        if (stream?.readableFlowing === null) stream.resume();
      }
    });
    this.#countClose();
  }

  #closeAfter(emitter: EventEmitter, event: string): void {
    this.#closesLeft++;
    emitter.once(event, () => this.#countClose());
  }

  #countClose(): void {
    if (--this.#closesLeft === 0) this.emit('close', this.exitCode, this.signalCode);
  }

  #relayMessages(carrier: ChildProcess): void {
    this.send = carrier.send.bind(carrier);
    this.disconnect = () => carrier.disconnect();
    carrier.once('disconnect', () => this.emit('disconnect'));
    this.#closeAfter(carrier, 'disconnect');
    // Node holds messages back until someone listens, so listen only while someone listens to us.
    const relay = (message: unknown, handle: unknown): void => {
      this.emit('message', message, handle);
    };
    for (const method of LISTENER_METHODS) {
      const value = (...args: unknown[]): this => {
        Reflect.apply(EventEmitter.prototype[method], this, args);
        carrier.off('message', relay);
        if (this.listenerCount('message') > 0) carrier.on('message', relay);
        return this;
      };
      Object.defineProperty(this, method, { value, writable: true, configurable: true });
    }
  }

  #refuseMessages(): void {
    this.send = (...args: unknown[]) => {
      const callback = args.at(-1);
      const error = withCode(new Error('Channel closed'), 'ERR_IPC_CHANNEL_CLOSED');
      if (typeof callback === 'function') nextTick(callback, error);
      return false;
    };
    this.disconnect = () => {};
  }
}

// Node names the class in its message for an `'error'` that nobody listens to.
Object.defineProperty(KeptChild, 'name', { value: 'ChildProcess' });
