import type { BaseRow } from '../core/rows.js';
import type { Addon, NativeSampler } from './addon.js';
import type { Decoder } from './decode.js';
import { awaitNative, callNative } from './native-errors.js';
import { type NativeQuery, toNativeQuery } from './native-query.js';
import { PackedTable } from './packed.js';
import { RowLog } from './row-log.js';
import type { RowChanges, Sample, SamplerQuery, SamplerSource, Unreadable } from './system.js';

function freeze(row: BaseRow): BaseRow {
  for (const value of Object.values(row)) Object.freeze(value);
  return Object.freeze(row);
}

class LazySample implements Sample {
  readonly unreadable: Unreadable[];
  readonly hidden: boolean;
  readonly settled: boolean;
  readonly changes: RowChanges | null;
  readonly #list: () => BaseRow[];

  constructor(packed: PackedTable, changes: RowChanges | null, list: () => BaseRow[]) {
    this.unreadable = packed.unreadable;
    this.hidden = packed.hidden;
    this.settled = packed.settled;
    this.changes = changes;
    this.#list = list;
  }

  get rows(): BaseRow[] {
    return this.#list();
  }
}

/** A sampler of the addon's. Where tables share rows, the addon sends only those that changed. */
export class NativeSource implements SamplerSource {
  readonly #addon: Addon;
  readonly #decoder: Decoder;
  readonly #request: NativeQuery;
  readonly #maxHandles: number;
  readonly #sharesRows: boolean;
  #sampler: NativeSampler | undefined;
  #log = new RowLog();
  /** The decoder's `originMs` at the time when the rows in the log got their `startTime`. */
  #originMs = 0;

  constructor(addon: Addon, decoder: Decoder, query: SamplerQuery) {
    const { columns, pids, maxHandles = -1, maxAgeMs } = query;
    const scope = pids ? ({ scope: 'pids', pids } as const) : ({ scope: 'all' } as const);
    this.#addon = addon;
    this.#decoder = decoder;
    this.#request = { ...toNativeQuery(scope, columns), maxAgeMs };
    this.#maxHandles = maxHandles;
    // Rows are shared between tables, and so frozen, only if they can stay the same from one read
    // to the next. Otherwise each table gets rows of its own.
    this.#sharesRows = maxAgeMs > 0 || columns.every((column) => column === 'name');
  }

  read(): Sample {
    try {
      const buffer = callNative(() => this.#addon.sample(this.#open(false)));
      const packed = new PackedTable(buffer, this.#request);
      return this.#toSample(packed, this.#decoder.build(packed));
    } catch (error) {
      // A set of changes may have been lost, so the next read starts afresh.
      this.close();
      throw error;
    }
  }

  async readAsync(): Promise<Sample> {
    try {
      const buffer = await awaitNative(() => this.#addon.sampleAsync(this.#open(true)));
      const packed = new PackedTable(buffer, this.#request);
      return this.#toSample(packed, await this.#decoder.buildInTurns(packed));
    } catch (error) {
      this.close();
      throw error;
    }
  }

  close(): void {
    if (this.#sampler) this.#addon.closeSampler(this.#sampler);
    this.#sampler = undefined;
    this.#log = new RowLog();
  }

  #open(inBackground: boolean): NativeSampler {
    const terms = [this.#maxHandles, this.#sharesRows, inBackground] as const;
    this.#sampler ??= this.#addon.createSampler(this.#request, ...terms);
    return this.#sampler;
  }

  #toSample(packed: PackedTable, rows: BaseRow[]): Sample {
    if (!this.#sharesRows) return new LazySample(packed, null, () => rows);
    const [log, decoder] = [this.#log, this.#decoder];
    if (this.#originMs !== decoder.originMs) {
      this.#originMs = decoder.originMs;
      const redated = log
        .keep()()
        .map((row) => freeze(decoder.redate(row)));
      log.edit([], redated);
    }
    return new LazySample(packed, log.edit(packed.gone, rows.map(freeze)), log.keep());
  }
}
