import type { BaseRow, ProcessRef } from '../core/rows.js';
import { type Platform, type Signal, signalNumber } from '../core/signals.js';
import type { Addon, NativeHost, NativeQuery } from './addon.js';
import { type Decoded, Decoder, toReading } from './decode.js';
import { loadAddon } from './load.js';
import { callNative, translate } from './native-errors.js';
import { NativeHandles } from './native-handles.js';
import { clearTimeout, platform, setImmediate, setTimeout } from './originals.js';
import { columnBits, type PackedColumn, PackedTable } from './packed.js';
import type {
  Delivery,
  Handle,
  PidClock,
  Query,
  Reading,
  SamplerQuery,
  SamplerSource,
  System,
} from './system.js';

/** In the order of `Scope` in native/backend.h. */
const SCOPES: readonly Query['scope'][] = ['all', 'pids', 'trees', 'group'];
const ROWS_PER_TURN = 1000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
// A Worker can be terminated only between native calls.
const LONGEST_BLOCK_MS = 100;

function columnsOf(query: Query): PackedColumn[] {
  return ['name', ...(query.columns ?? [])];
}

function toArguments(
  query: Query,
  columns: readonly PackedColumn[] = columnsOf(query),
): NativeQuery {
  const pids = new Int32Array(query.pids ?? []);
  return [SCOPES.indexOf(query.scope), pids, columnBits(columns), query.bornAfter ?? 0];
}

/** The real operating system. The addon is loaded when it is first needed. */
export class NativeSystem implements System {
  readonly platform: Platform = platform === 'darwin' || platform === 'win32' ? platform : 'linux';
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
    const buffer = callNative(() => this.#addon.read(...toArguments(query)));
    const packed = new PackedTable(buffer, columnsOf(query));
    return toReading(packed, decoder.build(packed));
  }

  async readAsync(query: Query): Promise<Reading> {
    const decoder = this.#decoder;
    const reading = callNative(() => this.#addon.readAsync(...toArguments(query)));
    const buffer = await reading.catch((error: unknown) => {
      throw translate(error);
    });
    const packed = new PackedTable(buffer, columnsOf(query));
    const rows: BaseRow[] = [];
    while (packed.size - rows.length > ROWS_PER_TURN) {
      await new Promise((resolve) => setImmediate(resolve));
      decoder.build(packed, rows, rows.length + ROWS_PER_TURN);
    }
    return toReading(packed, decoder.build(packed, rows));
  }

  openSampler({ columns, pids, maxHandles = -1 }: SamplerQuery): SamplerSource {
    const decoder = this.#decoder;
    const query = toArguments(pids ? { scope: 'pids', pids } : { scope: 'all' }, columns);
    const sampler = callNative(() => this.#addon.createSampler(...query, maxHandles));
    let previous: Decoded | undefined;
    return {
      read: () => {
        const packed = new PackedTable(
          callNative(() => this.#addon.sample(sampler)),
          columns,
        );
        const rows = decoder.rebuild(packed, previous);
        previous = { packed, rows };
        return toReading(packed, rows);
      },
      close: () => {
        previous = undefined;
        this.#addon.closeSampler(sampler);
      },
    };
  }

  pidClock(): PidClock | null {
    return callNative(() => this.#addon.pidClock());
  }

  open(ref: ProcessRef): Handle | null {
    return this.#handles.open(ref);
  }

  signalGroup(pgid: number, signal: Signal): Delivery {
    return callNative(() => this.#addon.signalGroup(pgid, signalNumber(signal)));
  }

  now(): number {
    return process.uptime() * 1000;
  }

  block(ms: number): void {
    this.#handles.deliverExits(Math.min(ms, LONGEST_BLOCK_MS));
  }

  setTimer(ms: number, callback: () => void, keepAlive: boolean): () => void {
    const timer = setTimeout(callback, Math.min(Math.max(Math.ceil(ms), 1), LONGEST_TIMER_MS));
    if (!keepAlive) timer.unref();
    return () => clearTimeout(timer);
  }
}
