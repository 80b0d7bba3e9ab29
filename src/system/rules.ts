// How each operating system behaves. Policy asks these, and never which system it is on.
import type { ProcessRow } from '../core/rows.js';
import type { Platform } from '../core/signals.js';

export interface Rules {
  /** Whether it has process groups and sessions. */
  hasGroups: boolean;
  /** Whether a signal can ask a process to end, stop it and continue it, and not only terminate it. */
  hasPoliteSignal: boolean;
  /** Whether a process may be the init of others, which the system kills when it dies. */
  hasPidNamespaces: boolean;
  /** Whether we can give a process a mark. */
  canMark: boolean;
  /** Whether an orphan keeps its dead parent's PID as `ppid`, and is not given a new parent. */
  keepsStaleParentIds: boolean;
  /** Whether an open handle keeps the PID of a dead process from being handed out again. */
  handleReservesPid: boolean;
  /** Whether start times come from a clock that cannot be set back. */
  hasMonotonicStartTimes: boolean;
  /** The memory that counts towards a limit. It leaves out the pages that the kernel can drop. */
  chargeColumn: 'chargeBytes' | 'footprintBytes';
  /** An upper bound on `chargeColumn` that is cheap enough to poll. */
  ceilingColumn: 'ceilingBytes' | 'footprintBytes';
  /** A `name` of this length may have been cut short. */
  longestName: number;
  /** Whether a `name` is one that a runtime gives its first thread, and so says nothing of the program. */
  isThreadName(name: string): boolean;
  /** The process on which the system depends. */
  initPid: number;
  /**
   * A lower bound on the PIDs that it hands out before it wraps round. Zero if they come in no
   * order.
   */
  leastPidsPerLap: number;
  /** Whether this process draws the console of its parent, which cannot go on without it. */
  isConsoleHost(row: ProcessRow): boolean;
  /** Whether this process may answer Ctrl-C with a question, and wait for ever for the reply. */
  promptsAtCtrlC(row: ProcessRow): boolean;
}

const POSIX = {
  hasGroups: true,
  hasPoliteSignal: true,
  keepsStaleParentIds: false,
  handleReservesPid: false,
  initPid: 1,
  isConsoleHost: () => false,
  promptsAtCtrlC: () => false,
};

export const RULES: Record<Platform, Rules> = {
  linux: {
    ...POSIX,
    canMark: true,
    hasPidNamespaces: true,
    chargeColumn: 'chargeBytes',
    ceilingColumn: 'ceilingBytes',
    hasMonotonicStartTimes: true,
    leastPidsPerLap: 30_000,
    longestName: 15,
    isThreadName: (name) => name.endsWith('MainThread'),
  },
  darwin: {
    ...POSIX,
    canMark: false,
    hasPidNamespaces: false,
    chargeColumn: 'footprintBytes',
    ceilingColumn: 'footprintBytes',
    hasMonotonicStartTimes: false,
    leastPidsPerLap: 60_000,
    longestName: 16,
    isThreadName: () => false,
  },
  win32: {
    hasGroups: false,
    hasPoliteSignal: false,
    canMark: false,
    hasPidNamespaces: false,
    keepsStaleParentIds: true,
    handleReservesPid: true,
    hasMonotonicStartTimes: false,
    chargeColumn: 'footprintBytes',
    ceilingColumn: 'footprintBytes',
    initPid: 4,
    leastPidsPerLap: 0,
    longestName: Number.POSITIVE_INFINITY,
    isThreadName: () => false,
    isConsoleHost: ({ name }) => name.toLowerCase() === 'conhost.exe',
    promptsAtCtrlC: ({ name }) => name.toLowerCase() === 'cmd.exe',
  },
};

/**
 * Whether `holder`, which has the PID in `child.ppid`, is too young to be the parent. Then the
 * parent died after `child` was read, and `holder` got its PID.
 */
export function hasTakenParentsPid(rules: Rules, holder: ProcessRow, child: ProcessRow): boolean {
  return rules.hasMonotonicStartTimes && holder.startTime > child.startTime;
}

/**
 * Whether the process is named like a keeper or a stand-in, in the 15 bytes that Linux keeps. This
 * is no proof, as any process may take the name.
 */
export function isKeeper({ name }: ProcessRow): boolean {
  return name.startsWith('proctable-keepe');
}
