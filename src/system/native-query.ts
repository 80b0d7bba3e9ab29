// A query as it crosses into the addon, where native/glue/query.cc reads it field by field.
import { type PackedColumn, TREE_COLUMNS } from './packed.js';
import type { Query } from './system.js';

/** Every field is present, so that the addon never finds one on `Object.prototype`. */
export interface NativeQuery {
  scope: Query['scope'];
  pids: Int32Array;
  /** Each once, in the order in which they are to be packed. */
  columns: readonly PackedColumn[];
  env: readonly string[];
  maxAgeMs: number;
}

const NOTHING_ASKED = { pids: undefined, columns: undefined, env: undefined, forTree: false };

/** `columns` replace the query's own, for a sampler, whose rows need have no `name`. */
export function toNativeQuery(given: Query, columns?: readonly PackedColumn[]): NativeQuery {
  const query: Query = { ...NOTHING_ASKED, ...given };
  const wanted = new Set<PackedColumn>(columns ?? ['name', ...(query.columns ?? [])]);
  if (query.env) wanted.add('env');
  if (query.forTree) for (const column of TREE_COLUMNS) wanted.add(column);
  return {
    scope: query.scope,
    pids: new Int32Array(query.pids ?? []),
    columns: [...wanted],
    env: query.env ?? [],
    maxAgeMs: 0,
  };
}
