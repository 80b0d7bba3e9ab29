import { checkNumber, checkOptions, integerFrom, MAX_PID } from '../core/checks.js';
import type { Columns } from '../core/columns.js';
import { DISPOSE } from '../core/dispose.js';
import { withCode } from '../core/errors.js';
import type { BaseRow } from '../core/rows.js';
import type { Target, TreeTarget } from '../core/target.js';
import { currentSystem } from '../system/current.js';
import type { ProcessTable } from '../table/table.js';
import { FEED_CHECKS, type FeedRequest, openFeed, type SamplerColumn } from './feeds.js';

/** A sampler's row with the columns `C`. Tables share the rows that have not changed. */
export type SampledRow<C extends SamplerColumn = never> = Readonly<
  BaseRow & Pick<Columns & { name: string }, C>
>;

/** Options of `createSampler`. */
export interface SamplerOptions<C extends SamplerColumn = never> {
  include?: readonly C[] | undefined;
  /** Only those whom `track` would follow from this process, or the members of this tree. */
  root?: Target | TreeTarget | undefined;
  /** Only these processes. A number stands for whoever holds it at each sample. */
  pids?: readonly Target[] | undefined;
  /**
   * Lets it keep a row for up to this long. Who exists, the tokens, `ppid` and `zombie` stay exact.
   * Default: 0, for every value to be exact.
   */
  maxAgeMs?: number | undefined;
  /** The most descriptors to hold. Default: a quarter of the limit, and at most 16,384. */
  maxHandles?: number | undefined;
}

/** Reads the table many times a second. */
export interface Sampler<C extends SamplerColumn = never> extends Disposable {
  /** The rows that `snapshot()` would give now, or with `maxAgeMs` a while ago. */
  snapshot(): ProcessTable<SampledRow<C>>;
  /** Frees every handle. */
  close(): void;
}

function checkMaxHandles(value: unknown, name: string): number {
  const count = checkNumber(value, name);
  return count === Number.POSITIVE_INFINITY ? MAX_PID : integerFrom(0, MAX_PID)(count, name);
}

/** Makes a sampler, which holds kernel handles so as to re-read only what may have changed. */
export function createSampler<C extends SamplerColumn = never>(
  options?: SamplerOptions<C>,
): Sampler<C> {
  const request = checkOptions<FeedRequest & { maxHandles: number }>(options, {
    ...FEED_CHECKS,
    maxHandles: checkMaxHandles,
  });
  const feed = openFeed(currentSystem(), request, request.maxHandles);
  let closed = false;
  const close = (): void => {
    closed = true;
    feed.close();
  };
  const snapshot = (): ProcessTable<BaseRow> => {
    if (closed) throw withCode(new Error('The sampler is closed'), 'ERR_INVALID_STATE');
    return feed.read().table();
  };
  return { snapshot, close, [DISPOSE]: close } as unknown as Sampler<C>;
}
