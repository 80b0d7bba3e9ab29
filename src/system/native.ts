import type { Senders } from '../core/interrupts.js';
import type { ProcessRef } from '../core/rows.js';
import { type Platform, type Signal, signalNumber } from '../core/signals.js';
import { startOf } from '../core/token.js';
import type { Addon, NativeHost } from './addon.js';
import { nativeAdoption } from './adoption.js';
import { Decoder, toReading } from './decode.js';
import { openExitRecord } from './exit-record.js';
import { type FileQuery, type FileReading, toNativeFileQuery } from './files.js';
import { type ListenerQuery, type ListenerReading, toNativeListenerQuery } from './listeners.js';
import { loadAddon, readyKeeper } from './load.js';
import { awaitNative, callNative } from './native-errors.js';
import { NativeHandles } from './native-handles.js';
import { toNativeQuery } from './native-query.js';
import { NativeSource } from './native-sampler.js';
import { clearTimeout, dateNow, platform, setImmediate, setTimeout, uptime } from './originals.js';
import { PackedTable } from './packed.js';
import { RULES } from './rules.js';
import { nativeSenders } from './senders.js';
import { unlessItFails } from './shortage.js';
import type {
  Adoption,
  Delivery,
  EndRequest,
  ExitRecord,
  Handle,
  KinReading,
  OrphanSearch,
  PidClock,
  Query,
  Reading,
  SamplerQuery,
  SamplerSource,
  SentRequest,
  System,
  TraceSearch,
} from './system.js';
import { ORPHAN_SEARCHES } from './system.js';

const LONGEST_TIMER_MS = 2 ** 31 - 1;
// A Worker can be terminated only between native calls.
const LONGEST_BLOCK_MS = 100;

/** The real operating system. The addon is loaded when it is first needed. */
export class NativeSystem implements System {
  readonly platform: Platform = platform === 'darwin' || platform === 'win32' ? platform : 'linux';
  readonly rules = RULES[this.platform];
  readonly pid = process.pid;
  #loaded: Addon | undefined;
  #host: NativeHost | undefined;
  #builtDecoder: Decoder | undefined;
  #openedHandles: NativeHandles | undefined;

  get #addon(): Addon {
    this.#loaded ??= loadAddon();
    return this.#loaded;
  }

  get #decoder(): Decoder {
    this.#builtDecoder ??= new Decoder(this.host());
    return this.#builtDecoder;
  }

  get #handles(): NativeHandles {
    this.#openedHandles ??= new NativeHandles(this.#addon);
    return this.#openedHandles;
  }

  host(): NativeHost {
    const addon = this.#addon;
    this.#host ??= callNative(() => addon.host());
    return this.#host;
  }

  read(query: Query): Reading {
    const decoder = this.#decoder;
    const request = toNativeQuery(query);
    const buffer = callNative(() => this.#addon.read(request));
    const packed = new PackedTable(buffer, request);
    return toReading(packed, decoder.build(packed));
  }

  async readAsync(query: Query): Promise<Reading> {
    const decoder = this.#decoder;
    const request = toNativeQuery(query);
    const buffer = await awaitNative(() => this.#addon.readAsync(request));
    const packed = new PackedTable(buffer, request);
    return toReading(packed, await decoder.buildInTurns(packed));
  }

  readKin(ids: readonly number[], search: OrphanSearch, traces: TraceSearch): KinReading | null {
    const decoder = this.#decoder;
    const request = toNativeQuery({ scope: 'pids', pids: ids, forTree: true });
    const answer = callNative(() =>
      this.#addon.readKin(
        request,
        ORPHAN_SEARCHES.indexOf(search),
        ORPHAN_SEARCHES.indexOf(traces.amongOld),
        traces.newbornsAfter,
        new Int32Array(traces.marked),
        new Int32Array(traces.streams),
      ),
    );
    if (!answer) return null;
    const packed = new PackedTable(answer[0], request);
    return { ...toReading(packed, decoder.build(packed)), partlySearched: new Set(answer[1]) };
  }

  writersAmong(pids: readonly number[], streams: readonly number[]): number[] {
    const addon = this.#addon;
    return [...callNative(() => addon.writersAmong(new Int32Array(streams), new Int32Array(pids)))];
  }

  initsAmong(pids: readonly number[]): number[] {
    return [...callNative(() => this.#addon.initsAmong(new Int32Array(pids)))];
  }

  openSampler(query: SamplerQuery): SamplerSource {
    return new NativeSource(this.#addon, this.#decoder, query);
  }

  pidClock(): PidClock | null {
    return callNative(() => this.#addon.pidClock());
  }

  childrenEver(): number[] | null {
    const pids = this.platform === 'linux' && callNative(() => this.#addon.listChildrenEver());
    return pids ? [...pids] : null;
  }

  open(ref: ProcessRef): Handle | null {
    return this.#handles.open(ref);
  }

  signalGroup(pgid: number, signal: Signal): Delivery {
    return callNative(() => this.#addon.signalGroup(pgid, signalNumber(signal)));
  }

  requestEnd({ doomed, others, takesNewborns, limitMs }: EndRequest): SentRequest | undefined {
    const all = [...doomed, ...others];
    const pids = Int32Array.from(all, ({ pid }) => pid);
    const starts = BigUint64Array.from(all, ({ startToken }) => startOf(startToken));
    const helper = unlessItFails(readyKeeper);
    if (!helper) return undefined;
    const terms = [doomed.length, takesNewborns, Math.ceil(limitMs)] as const;
    const [reached, sent] = callNative(() =>
      this.#addon.requestEnd(helper, pids, starts, ...terms),
    );
    return { reached: [...reached], close: () => this.#addon.closeRequest(sent) };
  }

  consolePids(): number[] {
    return this.platform === 'win32' ? [...this.#addon.listConsole()] : [];
  }

  listeners(query: ListenerQuery): ListenerReading {
    const addon = this.#addon;
    return JSON.parse(callNative(() => addon.listeners(...toNativeListenerQuery(query))));
  }

  async listenersAsync(query: ListenerQuery): Promise<ListenerReading> {
    const addon = this.#addon;
    return JSON.parse(
      await awaitNative(() => addon.listenersAsync(...toNativeListenerQuery(query))),
    );
  }

  fileUsers(query: FileQuery): FileReading {
    const addon = this.#addon;
    return JSON.parse(callNative(() => addon.fileUsers(...toNativeFileQuery(query))));
  }

  async fileUsersAsync(query: FileQuery): Promise<FileReading> {
    const addon = this.#addon;
    return JSON.parse(await awaitNative(() => addon.fileUsersAsync(...toNativeFileQuery(query))));
  }

  openExitRecord(ref: ProcessRef): ExitRecord | null {
    return openExitRecord(this.#addon, ref);
  }

  adoption(): Adoption | null {
    return this.platform === 'linux' ? nativeAdoption(this.#addon) : null;
  }

  holdInterrupts(): () => void {
    const hold = callNative(() => this.#addon.holdInterrupts());
    return () => this.#addon.releaseInterrupts(hold);
  }

  senders(): Senders | null {
    return nativeSenders(this.#addon);
  }

  wallTime(): number {
    return dateNow();
  }

  ignoresSignal(pid: number, signal: Signal): boolean {
    return this.platform !== 'win32' && this.#addon.ignoresSignal(pid, signalNumber(signal));
  }

  isAsleep(pid: number): boolean {
    return this.#addon.isAsleep(pid);
  }

  mayAwaitSignal(pid: number): boolean {
    return this.#addon.mayAwaitSignal(pid);
  }

  now(): number {
    return uptime() * 1000;
  }

  block(ms: number): void {
    this.#handles.deliverExits(Math.min(ms, LONGEST_BLOCK_MS));
  }

  setTimer(ms: number, callback: () => void, keepAlive: boolean): () => void {
    if (ms <= 0 && keepAlive) {
      let isCancelled = false;
      setImmediate(() => isCancelled || callback());
      return () => {
        isCancelled = true;
      };
    }
    const timer = setTimeout(callback, Math.min(Math.max(Math.ceil(ms), 1), LONGEST_TIMER_MS));
    if (!keepAlive) timer.unref();
    return () => clearTimeout(timer);
  }
}
