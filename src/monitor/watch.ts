import { checkAbortSignal, checkInterval, checkOptions } from '../core/checks.js';
import type { Column } from '../core/columns.js';
import type { RowWith } from '../core/rows.js';
import type { Target, TreeTarget } from '../core/target.js';
import { currentSystem } from '../system/current.js';
import { Alarm } from '../system/steps.js';
import type { System } from '../system/system.js';
import type { TableDiff } from '../table/diff.js';
import type { ProcessTable } from '../table/table.js';
import { CpuMeter } from './cpu.js';
import { FEED_CHECKS, type Feed, type FeedRequest, openFeed, type SamplerColumn } from './feeds.js';
import type { Frame } from './frame.js';
import { withLazyTable } from './lazy-table.js';

/** Options of `watch`. */
export interface WatchOptions<C extends SamplerColumn = never> {
  /** Default: 1000. */
  intervalMs?: number | undefined;
  /** Only those whom `track` would follow from this process, or the members of this tree. */
  root?: Target | TreeTarget | undefined;
  /** Only these processes. A number stands for whoever holds it at each update. */
  pids?: readonly Target[] | undefined;
  /** How old a value may be, as for `createSampler`. Default: 0. */
  maxAgeMs?: number | undefined;
  /** Columns beyond the base row, which always has `name`. */
  include?: readonly C[] | undefined;
  /** Aborting it ends the loop, without an error. */
  signal?: AbortSignal | undefined;
}

/**
 * With `cpuTimeMs` comes `cpuPercent`: of one core, over the last interval, or as many as make
 * 100 ms. It is null when there is no earlier reading to go by.
 */
export type WatchedRow<C extends SamplerColumn = never> = Readonly<
  RowWith<Extract<C, Column>> & ('cpuTimeMs' extends C ? { cpuPercent: number | null } : unknown)
>;

/** A table, and what has happened since the one before. */
export interface WatchUpdate<C extends SamplerColumn = never> extends TableDiff<WatchedRow<C>> {
  /** It may be built only when it is first asked for, and is this update's even then. */
  table: ProcessTable<WatchedRow<C>>;
}

interface Request extends FeedRequest {
  intervalMs: number;
  signal: AbortSignal;
}

// The columns that cost about as little as the base row, and are read on the main thread. Any other
// may walk a process's memory, or wait for that process, a file system or a directory server, and
// so is read on another thread.
const QUICK_COLUMNS: readonly SamplerColumn[] = [
  'name',
  'state',
  'uid',
  'threads',
  'cpuTimeMs',
  'systemTimeMs',
  'childCpuTimeMs',
  'rssBytes',
  'virtualBytes',
  'nice',
  'tpgid',
];

function updateOf(frame: Frame, last: Frame | undefined): object {
  return Object.assign(
    withLazyTable(() => frame.table()),
    frame.diff(last),
  );
}

/**
 * The iterator of `watch`. It is no async generator, because one of those cannot be ended while it
 * sleeps.
 */
class Updates implements AsyncIterableIterator<WatchUpdate> {
  readonly #system: System;
  readonly #feed: Feed;
  readonly #intervalMs: number;
  readonly #signal: AbortSignal | undefined;
  readonly #meter: CpuMeter | undefined;
  readonly #isQuick: boolean;
  readonly #alarm = new Alarm();
  #previous: Frame | undefined;
  #abandonRead: (() => void) | undefined;
  #dueAt = 0;
  #ended = false;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(system: System, request: Partial<Request>) {
    const { intervalMs = 1000, include = [], root, pids, maxAgeMs, signal } = request;
    this.#system = system;
    this.#feed = openFeed(system, { root, pids, maxAgeMs, include: ['name', ...include] });
    this.#intervalMs = intervalMs;
    this.#signal = signal;
    this.#meter = include.includes('cpuTimeMs') ? new CpuMeter() : undefined;
    this.#isQuick = include.every((column) => QUICK_COLUMNS.includes(column));
    if (signal?.aborted) this.#end();
    else signal?.addEventListener('abort', this.#end);
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<IteratorResult<WatchUpdate, undefined>> {
    const result = this.#queue.then(() => this.#advance());
    this.#queue = result.catch(this.#end);
    return result;
  }

  async return(): Promise<IteratorResult<WatchUpdate, undefined>> {
    this.#end();
    return { done: true, value: undefined };
  }

  readonly #end = (): void => {
    this.#ended = true;
    this.#signal?.removeEventListener('abort', this.#end);
    this.#feed.close();
    this.#alarm.ring();
    this.#abandonRead?.();
  };

  async #advance(): Promise<IteratorResult<WatchUpdate, undefined>> {
    const system = this.#system;
    // Even when late, wait a turn: a loop of promises alone would starve the program's own events.
    for (let isDue = !this.#previous; !isDue && !this.#ended; isDue = system.now() >= this.#dueAt) {
      await this.#alarm.wait(system, this.#dueAt - system.now());
    }
    if (this.#ended) return { done: true, value: undefined };

    const now = system.now();
    // Keep the beat, but never make up for the ticks that a slow consumer missed.
    const isOnBeat = this.#previous && now - this.#dueAt < this.#intervalMs / 2;
    this.#dueAt = (isOnBeat ? this.#dueAt : now) + this.#intervalMs;
    const frame = await this.#read();
    if (!frame || this.#ended) return { done: true, value: undefined };

    const meter = this.#meter;
    if (meter) frame.extend((rows) => meter.measure(rows, now));
    const update = updateOf(frame, this.#previous);
    this.#previous = frame;
    return { done: false, value: update as WatchUpdate };
  }

  /** Gives nothing if the loop ends first, as a read in the background can block for ever. */
  #read(): Frame | Promise<Frame | undefined> {
    if (this.#isQuick) return this.#feed.read();
    return new Promise((resolve, reject) => {
      this.#abandonRead = () => resolve(undefined);
      this.#feed.readAsync().then(resolve, reject);
    });
  }
}

/**
 * Yields the table with everything `started`, then one update each interval, until `break` or an
 * abort. A slow consumer gets fewer updates, never a queue of them.
 */
export function watch<C extends SamplerColumn = never>(
  options?: WatchOptions<C>,
): AsyncIterableIterator<WatchUpdate<C>> {
  const request = checkOptions<Request>(options, {
    intervalMs: checkInterval,
    ...FEED_CHECKS,
    signal: checkAbortSignal,
  });
  return new Updates(currentSystem(), request) as AsyncIterableIterator<WatchUpdate<C>>;
}
