import { checkBoolean, checkOptions, wrongValue } from '../core/checks.js';
import { notSupported } from '../core/errors.js';
import { checkSignal, type Signal } from '../core/signals.js';
import { type Claim, checkTarget, type Target } from '../core/target.js';
import { lookUpOne } from '../identity/look-up.js';
import { orUnknown } from '../identity/or-unknown.js';
import { currentSystem } from '../system/current.js';
import { isAlive, type System } from '../system/system.js';
import { Broadcast } from './broadcast.js';
import { Membership, type MembershipOptions } from './membership.js';

/** Options of `signalGroup`. */
export interface SignalGroupOptions {
  /** Accept the group on its number alone when its leader is gone. Default: false. */
  trustGroup?: boolean | undefined;
}

/** `reused`: another process has the leader's PID, so the group has ended. */
export type GroupStatus = 'alive' | 'gone' | 'reused' | 'unknown';

function requireGroups(system: System): void {
  if (system.platform === 'win32') throw notSupported('A process group');
}

export function collectGroup(
  system: System,
  claim: Claim,
  options: Omit<MembershipOptions, 'reach'>,
): Membership {
  requireGroups(system);
  const membership = new Membership(system, [claim], { ...options, reach: 'group' });
  // To call its group dead would be true, and a trap: the caller thinks that it has killed this.
  const [leader] = membership.live();
  if (leader?.named && leader.row.pgid !== leader.pid) {
    membership.close();
    const expected = 'the leader of a process group: spawn it with detached: true, or use killTree';
    throw wrongValue('leader', expected, leader.pid);
  }
  return membership;
}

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
    if ('error' in finding) return 'unknown';
    if (finding.status === 'reused') return 'reused';
    if ('elsewhere' in finding || claim.pid === undefined) return 'gone';
    if (finding.status === 'alive' && finding.row.pgid === claim.pid) return 'alive';

    const status = readGroup(system, claim.pid);
    if (status !== 'alive') return status;
    // The number was ours throughout the read only if the leader still holds it afterwards.
    const token = 'row' in finding ? finding.row.startToken : undefined;
    return token && 'row' in lookUpOne(system, { pid: claim.pid, token }) ? 'alive' : 'unknown';
  });
}

function broadcastToGroup(membership: Membership, signal: Signal): 'sent' | 'gone' {
  const { system } = membership;
  const [lineage] = membership.lineages.values();
  const broadcast = new Broadcast(membership);
  const isConclusive = membership.isConclusive();
  const live = membership.live();
  const isEmpty = live.length + membership.unseen.processes.size === 0 && isConclusive;

  if (lineage?.standing !== 'ours' || membership.doubtful.size > 0 || isEmpty) {
    broadcast.send(live, signal);
    return broadcast.conclude(isConclusive).length > 0 ? 'sent' : 'gone';
  }

  // One member that accepts makes a group signal succeed, so each is asked for permission.
  broadcast.send(live, 0);
  const delivery = lineage.signal(signal);
  if (delivery === 'gone') return 'gone';
  // macOS answers EPERM for a group of zombies, too.
  if (delivery === 'denied' && orUnknown(() => readGroup(system, lineage.id)) === 'gone')
    return 'gone';
  broadcast.concludeGroup(lineage.id, delivery);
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
  const membership = collectGroup(system, claim, { trustGroup, includeRoot: true, watch: false });
  try {
    return membership.findings[0]?.status === 'reused'
      ? 'reused'
      : broadcastToGroup(membership, checked);
  } finally {
    membership.close();
  }
}
