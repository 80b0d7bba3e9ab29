import { checkBoolean, checkOptions } from '../core/checks.js';
import { checkSignal, type Signal } from '../core/signals.js';
import { checkTarget, type Target } from '../core/target.js';
import { lookUpOne } from '../identity/look-up.js';
import { orUnknown } from '../identity/or-unknown.js';
import type { Membership } from '../members/membership.js';
import { groupReach, requireGroups } from '../members/reach.js';
import { currentSystem } from '../system/current.js';
import { isAlive, type System } from '../system/system.js';
import { Broadcast, findOccupancy, withMembers } from './broadcast.js';

/** Options of `signalGroup`. */
export interface SignalGroupOptions {
  /** Accept the group on its number alone when its leader is gone. Default: false. */
  trustGroup?: boolean | undefined;
}

/** `reused`: another process has the leader's PID, so the group has ended. */
export type GroupStatus = 'alive' | 'gone' | 'reused' | 'unknown';

/** Whether anyone lives in the group, by a fresh read. Zombies and exiting processes do not. */
function readGroup(system: System, pgid: number): 'alive' | 'gone' | 'unknown' {
  const reading = system.read({ scope: 'group', pids: [pgid] });
  const rows = reading.rows.filter((row) => row.pgid === pgid);
  const unreadable = reading.unreadable.filter((entry) => (entry.pgid ?? pgid) === pgid);
  if (rows.some((row) => isAlive(row, reading))) return 'alive';
  if (!reading.settled || unreadable.some((entry) => !entry.exited)) return 'unknown';
  const mayHideAll = reading.hidden && rows.length + unreadable.length === 0 && pgid > 1;
  return mayHideAll && system.signalGroup(pgid, 0) !== 'gone' ? 'unknown' : 'gone';
}

/**
 * Whether the group that `leader` leads or led has a live member. With the leader gone, a group of
 * that number may be a stranger's, and is `unknown`.
 */
export function groupStatus(leader: Target): GroupStatus {
  const system = currentSystem();
  const claim = checkTarget(leader, 'leader');
  requireGroups(system);
  return orUnknown(() => {
    const finding = lookUpOne(system, claim);
    if (finding.error) return 'unknown';
    if (finding.status === 'reused') return 'reused';
    if (finding.elsewhere || claim.pid === undefined) return 'gone';
    if (finding.status === 'alive' && finding.row.pgid === claim.pid) return 'alive';

    const status = readGroup(system, claim.pid);
    if (status !== 'alive') return status;
    // The group's id was ours throughout the read only if the leader still holds that PID
    // afterwards.
    const token = finding.row?.startToken;
    return token && lookUpOne(system, { ...claim, token }).row ? 'alive' : 'unknown';
  });
}

function broadcastToGroup(
  membership: Membership,
  signal: Signal,
  trustGroup: boolean,
): 'sent' | 'gone' | 'reused' {
  const [target] = membership.findings;
  if (target?.status === 'reused') return 'reused';
  const broadcast = new Broadcast(membership);
  const isEmpty = findOccupancy(membership, trustGroup) === 'empty';
  const group = membership.group(target?.claim.pid ?? null);
  if (!group || isEmpty || membership.unaccounted().some(({ why }) => why === 'doubtful')) {
    return broadcast.sendToAll(signal, trustGroup).length > 0 ? 'sent' : 'gone';
  }

  // A group signal succeeds if it reaches any one member, and so hides denials. Signal 0 to each
  // finds them.
  broadcast.send(membership.live(), 0);
  const delivery = group.signal(signal);
  if (delivery === 'gone') return 'gone';
  if (delivery === 'denied') {
    // macOS answers EPERM for a group of zombies, too.
    if (orUnknown(() => readGroup(membership.system, group.id)) === 'gone') return 'gone';
    broadcast.blameForDenial(group.id);
  }
  // No suspects are reported, because a group signal reaches even the processes that cannot be
  // read.
  broadcast.conclude([], true);
  return 'sent';
}

/**
 * Signals the group that `leader` leads or led, without waiting. A group of zombies is `gone`.
 * Throws a `ProcessTreeKillError` if a member was denied, or the group cannot be proven ours.
 */
export function signalGroup(
  leader: Target,
  signal: Signal = 'SIGTERM',
  options?: SignalGroupOptions,
): 'sent' | 'gone' | 'reused' {
  const system = currentSystem();
  const claim = checkTarget(leader, 'leader');
  const checked = checkSignal(signal, 'signal', system.platform);
  const { trustGroup = false } = checkOptions<SignalGroupOptions>(options, {
    trustGroup: checkBoolean,
  });
  return withMembers(system, [claim], { reach: groupReach(system), trustGroup }, (membership) =>
    broadcastToGroup(membership, checked, trustGroup),
  );
}
