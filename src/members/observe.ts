import type { ProcessRow } from '../core/rows.js';
import type { Claim } from '../core/target.js';
import { isComplete, type System } from '../system/system.js';
import { DEFAULT_POLL_MS, Follower } from './follower.js';
import { EVERYONE, Membership, UNSHARED } from './membership.js';
import { treeReach } from './reach.js';

/** A tree that is followed as `track` follows one, by a caller that will not signal it. */
export interface ObservedTree {
  /** Looks again. The rows are those of the members in sight, zombies included. */
  read(): { rows: ProcessRow[]; complete: boolean };
  /** Whether the last look proved that nobody is left. */
  isEmpty(): boolean;
  close(): void;
}

/** Pins the roots now. Any process may be one: init, the caller and its ancestors too. */
export function observeTree(system: System, roots: readonly Claim[]): ObservedTree {
  const membership = new Membership(system, roots, {
    reach: treeReach(system),
    purpose: 'observe',
    includeRoot: true,
    trustGroup: false,
    container: undefined,
  });
  const look = (shareSince: number): void => {
    const options = { trustGroup: false, isThorough: false, shareSince };
    if (membership.settle(EVERYONE, options) === 'empty') follower.stop();
    membership.forgetPast();
  };
  const follower = new Follower(membership, DEFAULT_POLL_MS, look);
  return {
    read() {
      look(UNSHARED);
      const inSight = membership.all().filter((member) => member.isInSight);
      return {
        rows: inSight.map(({ row }) => ({ ...row })),
        complete: isComplete(membership.look.reading) && membership.unaccounted().length === 0,
      };
    },
    isEmpty: () => membership.occupancy(EVERYONE) === 'empty',
    close() {
      follower.stop();
      membership.close();
    },
  };
}
