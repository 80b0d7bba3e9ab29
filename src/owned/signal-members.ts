import type { ProcessRow } from '../core/rows.js';
import type { Signal } from '../core/signals.js';
import type { Member } from '../members/member.js';
import type { Membership } from '../members/membership.js';
import { Broadcast } from '../signal/broadcast.js';

const MOST_ROUNDS = 8;

/** Signals each of the `live` members once. `lookAgain` brings that list up to date. */
export function signalMembers(
  membership: Membership,
  signal: Signal,
  { live, lookAgain }: { live(): Member[]; lookAgain(): void },
): ProcessRow[] {
  const [broadcast, sent] = [new Broadcast(membership), new Set<Member>()];
  for (let rounds = 1; ; rounds++) {
    const due = live().filter((member) => !sent.has(member));
    broadcast.send(due, signal);
    for (const member of due) sent.add(member);
    // A job is not paused until those that it has forked since the last look are stopped too.
    if (signal !== 'SIGSTOP' || due.length === 0 || rounds === MOST_ROUNDS) break;
    lookAgain();
  }
  return broadcast.conclude(membership.unaccounted(), true);
}
