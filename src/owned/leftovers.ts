// Ends what a command has left behind, without losing output that is still on its way.
import { bare } from '../core/own.js';
import type { ProcessRow } from '../core/rows.js';
import type { KillOptions } from '../kill/options.js';
import type { Container } from '../system/container.js';
import type { OwnedTree } from './tree.js';

export const DEFAULT_LINGER_MS = 5000;
// A container takes 200 ms at most to sort the leftovers, unless its keeper has been stopped or
// cannot read the table. Any of them may then be busy, so all get their time.
const LONGEST_SORT_MS = 2000;

const cause = { reason: 'exit' } as const;

/** Undefined if the time is up first, or the tree ends. It keeps the event loop alive. */
function within<T>(tree: OwnedTree, ms: number, promise?: Promise<T>): Promise<T | undefined> {
  let cancel = (): void => {};
  return new Promise<T | undefined>((resolve) => {
    const giveUp = (): void => resolve(undefined);
    cancel = tree.system.setTimer(ms, giveUp, true);
    tree.atEnd(giveUp);
    promise?.then(resolve, giveUp);
  }).finally(() => cancel());
}

/** The idle go first: one of them may hold open the pipe whose end a filter is waiting for. */
export async function endLeftovers(
  tree: OwnedTree,
  container: Container,
  lingerMs: number,
): Promise<void> {
  const options: KillOptions = bare({});
  if (lingerMs > 0 && container.busyLeftovers && !container.isEmpty()) {
    const busy = await within(tree, Math.max(LONGEST_SORT_MS, lingerMs), container.busyLeftovers());
    if (tree.isDealtWith) return;
    if (busy && busy.size > 0) {
      const spare = (row: ProcessRow): boolean => busy.has(row.pid) || !!tree.defaults.spare?.(row);
      // Whoever this fails to kill is tried again below.
      await tree.killFor({ cause, options: { spare }, isPartial: true }).catch(() => {});
      await within(tree, lingerMs);
      if (tree.isDealtWith) return;
      // `ask` has had its turn.
      Object.assign(options, { ask: undefined });
    }
  }
  await tree.killFor({ cause, options });
}
