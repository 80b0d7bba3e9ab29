// A drop-in for ps-tree 1.2.
import type { RowWith } from '../index.js';
import { callBack } from './answer.js';
import { readFamily } from './descendants.js';
import { shortName, stateCode } from './ps.js';

function toEntry(row: RowWith<'state' | 'threads' | 'tpgid'>): psTree.PS {
  const STAT = process.platform === 'win32' ? '' : stateCode(row);
  const entry = { PPID: String(row.ppid), PID: String(row.pid), STAT, COMMAND: shortName(row) };
  // The original takes its keys from the heading of ps, which differs there.
  return process.platform === 'darwin' ? Object.assign(entry, { COMM: entry.COMMAND }) : entry;
}

async function list(pid: string): Promise<psTree.PS[]> {
  // The original compares text, so nothing else matches a process.
  if (!/^(0|[1-9]\d*)$/.test(pid)) return [];
  const { descendants } = await readFamily(Number(pid), ['state', 'threads', 'tpgid']);
  return descendants.sort((a, b) => a.pid - b.pid).map(toEntry);
}

/** Calls back with the descendants of `pid`, in ascending order of PID. A missing one has none. */
function psTree(
  pid: number | string,
  callback: (error: Error | null, children: readonly psTree.PS[]) => void,
): void {
  if (typeof callback !== 'function') {
    throw new Error('childrenOfPid(pid, callback) expects callback');
  }
  callBack(list(String(pid)), callback);
}

declare namespace psTree {
  /** A process, as the columns of ps. */
  interface PS {
    /** The short name. On macOS it is also under `COMM`. */
    COMMAND: string;
    PPID: string;
    PID: string;
    /** Such as `Ss`, `R+` or `Z`. Empty on Windows. */
    STAT: string;
  }
}

export = psTree;
