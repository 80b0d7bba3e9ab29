// Ends what a command has left behind, without losing output that is still on its way.
import type { ProcessRow } from '../core/rows.js';
import type { KillOptions } from '../kill/options.js';
import type { Member } from '../members/member.js';
import type { Container } from '../system/container.js';
import type { Steps } from '../system/steps.js';
import type { Life } from './life.js';

// Asking whether a container is empty also wakes a keeper that someone has stopped.
const WAKE_MS = 1000;

const cause = { reason: 'exit' } as const;

/**
 * Waits until no kill is under way, and `isDue` holds or the container is empty. Returns false if
 * the tree has ended meanwhile, or another kill has dealt with the leftovers.
 */
function* until(life: Life, container: Container, isDue: () => boolean): Steps<boolean> {
  while (life.isBeingKilled || !(life.areLeftoversHandled || container.isEmpty() || isDue()))
    yield WAKE_MS;
  return !life.areLeftoversHandled;
}

/**
 * Kills the idle leftovers, waits for the busy ones, and then kills whatever remains. The idle go
 * first because one of them may hold open the pipe whose end a filter is waiting for.
 */
export async function endLeftovers(life: Life, container: Container): Promise<void> {
  const when = (isDue: () => boolean): Promise<boolean> => life.run(until(life, container, isDue));
  const options: KillOptions = {};
  if (!(await when(() => container.busy !== undefined))) return;
  if (container.busy?.size) {
    const { busy } = container;
    const spare = (row: ProcessRow): boolean => busy.has(row.pid) || !!life.defaults.spare?.(row);
    // Whoever this fails to kill is tried again below.
    await life.killFor({ cause, options: { spare }, isPartial: true }).catch(() => {});
    const isAwaited = (it: Member): boolean => !life.sparing.has(it);
    const areDone = (): boolean =>
      !container.busy?.size || (life.sparing.isAnySpared && !life.awaited().some(isAwaited));
    if (!(await when(areDone))) return;
    // The first kill has called `ask`, so the second must not.
    options.ask = undefined;
  }
  await life.killFor({ cause, options });
}
