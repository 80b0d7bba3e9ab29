import {
  arrayOf,
  checkNumber,
  checkOptions,
  checkPid,
  integerFrom,
  MAX_PID,
  oneOf,
} from '../core/checks.js';
import { DISPOSE } from '../core/dispose.js';
import { withCode } from '../core/errors.js';
import { type BaseRow, COLUMNS, type Column, type Columns } from '../core/rows.js';
import { currentSystem } from '../system/current.js';
import { tableOf } from '../table/from-reading.js';
import type { ProcessTable } from '../table/table.js';

/** For a sampler `name` is opt-in too: it changes on exec, with no event to say so. */
export type SamplerColumn = Column | 'name';

/** A sampler's row with the columns `C`. Tables share the rows that have not changed. */
export type SampledRow<C extends SamplerColumn = never> = Readonly<
  BaseRow & Pick<Columns & { name: string }, C>
>;

/** Options of `createSampler`. */
export interface SamplerOptions<C extends SamplerColumn = never> {
  include?: readonly C[] | undefined;
  /** Only the processes that hold these PIDs at each sample. */
  pids?: readonly number[] | undefined;
  /** The most descriptors to hold. Default: a quarter of the limit, and at most 16,384. */
  maxHandles?: number | undefined;
}

/** Reads the table many times a second. */
export interface Sampler<C extends SamplerColumn = never> extends Disposable {
  /** The rows that `snapshot()` would give now. */
  snapshot(): ProcessTable<SampledRow<C>>;
  /** Frees every handle. */
  close(): void;
}

export const checkSamplerColumns = arrayOf(oneOf<SamplerColumn>([...COLUMNS, 'name']));

function checkMaxHandles(value: unknown, name: string): number {
  const count = checkNumber(value, name);
  return count === Number.POSITIVE_INFINITY ? MAX_PID : integerFrom(0, MAX_PID)(count, name);
}

/** Makes a sampler, which holds kernel handles so as to re-read only what may have changed. */
export function createSampler<C extends SamplerColumn = never>(
  options?: SamplerOptions<C>,
): Sampler<C> {
  const system = currentSystem();
  const {
    include = [],
    pids,
    maxHandles,
  } = checkOptions<SamplerOptions<SamplerColumn>>(options, {
    include: checkSamplerColumns,
    pids: arrayOf(checkPid),
    maxHandles: checkMaxHandles,
  });
  const source = system.openSampler({ columns: include, pids, maxHandles });
  let closed = false;
  const close = (): void => {
    closed = true;
    source.close();
  };
  const snapshot = (): ProcessTable<BaseRow> => {
    if (closed) throw withCode(new Error('The sampler is closed'), 'ERR_INVALID_STATE');
    return tableOf(system, source.read(), pids);
  };
  return { snapshot, close, [DISPOSE]: close } as unknown as Sampler<C>;
}
