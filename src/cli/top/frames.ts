// What `top` reads at each interval: the processes that it was asked for, and their loads.
import { type FindQuery, findAsync, type ProcessTable, watch } from '../../index.js';
import { notRunning, type Pinned } from '../input/targets.js';
import { forest } from '../output/forest.js';
import { type Load, measure, TOP_COLUMNS, type TopRow } from './loads.js';

// To read a footprint the kernel walks the process's memory, so an idle one is read only this often.
const IDLE_MAX_AGE_MS = 5000;

export interface Frame {
  table: ProcessTable<TopRow>;
  loads: Map<TopRow, Load>;
  /** The part of the table that was asked for, which includes the descendants of each row. */
  rows: readonly TopRow[];
  /** False if a process may be missing from `rows`. */
  complete: boolean;
}

/** A frame for each interval. With a root, the last is the one in which its tree is empty. */
export async function* frames(
  root: Pinned | undefined,
  intervalMs: number,
  signal: AbortSignal,
): AsyncGenerator<Frame> {
  let last: { table: Frame['table']; at: number } | undefined;
  const options = { include: TOP_COLUMNS, intervalMs, maxAgeMs: IDLE_MAX_AGE_MS, signal };
  for await (const { table } of watch({ ...options, root: root?.target })) {
    const at = performance.now();
    // We are in the tree of our own shell, and must not wait for ourselves.
    const isEmpty = table.rows.every((row) => row.zombie || row.pid === process.pid);
    if (root && isEmpty && !last) throw notRunning(root);
    const loads = measure(table, last && { before: last.table, elapsedMs: at - last.at });
    yield { table, loads, rows: table.rows, complete: table.complete };
    if (root && isEmpty && table.complete) return;
    last = { table, at };
  }
}

/**
 * Narrows each frame to the trees of `matches`, and of all that the queries find later, such as a
 * restarted server. A process stays until it exits: a server that has closed its port and hangs is
 * the one that the user is looking for.
 */
export async function* matching(
  source: AsyncGenerator<Frame>,
  matches: readonly Pinned[],
  queries: readonly FindQuery[],
): AsyncGenerator<Frame> {
  let known = matches.map(({ target }) => target);
  for await (const frame of source) {
    // A search may fail for a while, as when a server's restart removes the --file.
    const answers = await Promise.all(queries.map((it) => findAsync(it).catch(() => undefined)));
    const found = answers.flatMap((answer) => answer?.rows ?? []);
    const roots = [...known, ...found].flatMap((it) => frame.table.get(it) ?? []);
    const rows = forest(frame.table, { roots }).map(({ row }) => row);
    known = rows;
    yield { ...frame, rows, complete: frame.complete && answers.every((it) => it?.complete) };
  }
}
