// How far a call reaches from its targets: over their whole trees, or over one process group.
import { wrongValue } from '../core/checks.js';
import { notSupported } from '../core/errors.js';
import type { ProcessRow } from '../core/rows.js';
import type { Finding } from '../identity/look-up.js';
import type { System, Unreadable } from '../system/system.js';
import type { Guard } from './guard.js';
import type { LedGroup } from './led-group.js';
import type { Look } from './look.js';
import type { Member } from './member.js';
import { Siblings } from './siblings.js';

export interface Reach {
  /** Whether marks and streams lead to members. */
  followsTraces: boolean;
  /** Throws for a target that this reach must not start from. */
  checkTarget(pid: number, finding: Finding, guard: Guard, look: Look): void;
  /** Those of the members whose children are members too. */
  parentsAmong(members: Member[]): Member[];
  /** Whether to follow the group and session that have the PID of this member as their id. */
  followsGroup(id: number, isTarget: boolean, guard: Guard | undefined): boolean;
  /** Whether a process that carries the id of one of our groups is within reach. */
  takes(row: ProcessRow, group: LedGroup, look: Look): boolean;
  /** The ids by which an unreadable process would be within reach. */
  idsOf(entry: Unreadable): (number | null)[];
  /** Whether the group may hold a process that is out of reach, and that the look could not show. */
  mayHideOutsiders(group: LedGroup, look: Look): boolean;
  afterLook(look: Look): void;
}

/** The targets, their descendants, the groups and sessions that those lead or led, and their traces. */
export function treeReach(system: System): Reach {
  const siblings = new Siblings(system);
  return {
    followsTraces: true,
    checkTarget() {},
    parentsAmong: (members) => members,
    followsGroup: (id, _isTarget, guard) => system.rules.hasGroups && !guard?.isCallers(id),
    takes: (row, group, look) => !siblings.isSibling(row, group, look),
    idsOf: ({ pgid, sid }) => [pgid, sid],
    // Only the shell that started a target can have put a pipeline sibling in its group, and it
    // cannot do so once the target has a session of its own.
    mayHideOutsiders: ({ leader, id }, look) =>
      look.withholds && !leader?.parent && (leader?.row ?? look.rowsCarrying(id)[0])?.sid !== id,
    afterLook: (look) => siblings.update(look),
  };
}

export function requireGroups(system: System): void {
  if (!system.rules.hasGroups) throw notSupported('A process group');
}

/** The group that the target leads or led, and nobody else. */
export function groupReach(system: System): Reach {
  requireGroups(system);
  return {
    followsTraces: false,
    checkTarget(pid, finding, guard, look) {
      guard.checkGroup(pid, look);
      // A live target that leads no group is an error. To report its group as gone would be true
      // but misleading, as the caller means to kill this process.
      const row = finding.status === 'alive' ? look.row(pid) : undefined;
      if (!row || row.zombie || row.startToken !== finding.row?.startToken) return;
      const expected =
        'the leader of a process group: spawn it with detached: true, or use killTree';
      if (row.pgid !== pid) throw wrongValue('leader', expected, pid);
    },
    parentsAmong: () => [],
    followsGroup: (_id, isTarget) => isTarget,
    takes: (row, group) => row.pgid === group.id,
    idsOf: ({ pgid }) => [pgid],
    mayHideOutsiders: () => false,
    afterLook() {},
  };
}
