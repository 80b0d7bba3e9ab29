// A drop-in for tree-kill 1.2: one signal to a process and each descendant, and no waiting.
// A negative PID names a process group, as it does to kill(2).
import {
  groupStatus,
  identify,
  type ProcessRow,
  type ProcessTable,
  type Signal,
  sendSignal,
  signalGroup,
  snapshot,
} from '../index.js';
import { callBack, nextTurn } from './answer.js';
import { rowsBelow } from './descendants.js';

type Callback = (error?: Error) => void;
type ExecCallback = (error: Error | null, stdout: string, stderr: string) => void;

// The exit status of taskkill, which callers of the original test for.
const NOT_FOUND = 128;

/**
 * Parents first: a shell that runs `a; b` and sees `a` die would start `b`, which nobody signals.
 * The caller and its ancestors come last, since the death of one of them can take the caller with it
 * before it has signalled the rest.
 */
function inOrder(table: ProcessTable, pid: number, root: ProcessRow | null): ProcessRow[] {
  const caller = table.get(process.pid);
  const line = new Set(caller ? [caller, ...table.ancestors(caller)].reverse() : []);
  const top = table.get(pid) ?? root;
  const tree = [...(top ? [top] : []), ...rowsBelow(table, pid)];
  return [...tree.filter((row) => !line.has(row)), ...line];
}

/** The caller gives only a number, so the group is taken on trust if its leader has gone. */
function sweepGroup(leader: ProcessRow | number, signal: Signal): boolean {
  // `signalGroup` objects to a process that leads no group. The original takes that for success.
  if (process.platform === 'win32' || groupStatus(leader) === 'gone') return false;
  return signalGroup(leader, signal, { trustGroup: true }) === 'sent';
}

/** Resolves to whether anyone was there. One that is denied does not shield the rest. */
async function sweep(pid: number, signal: Signal): Promise<boolean> {
  sendSignal({ pid: undefined }, signal); // reaches nobody, but throws on an unknown signal
  const root = identify(Math.abs(pid));
  // On Windows a child that has exited still leads to its orphans. We have no token for it, so read
  // them now, before its PID can be reused.
  const orphans = root || pid < 0 ? undefined : snapshot({ root: pid });
  // As in the original, the code after the call runs before any signal is sent.
  await nextTurn();
  if (pid < 0) return sweepGroup(root ?? -pid, signal);
  const failures: unknown[] = [];
  let found = root?.zombie === false;
  // Read synchronously: if the job has used up the limit on processes, no thread can be started.
  for (const row of inOrder(orphans ?? snapshot({ root: root ?? pid }), pid, root)) {
    try {
      if (sendSignal(row, signal) === 'sent') found = true;
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
  return found;
}

function killOnPosix(pid: number, signal: Signal, callback: Callback | undefined): void {
  callBack(sweep(pid, signal), (error) => {
    if (!error) callback?.();
    else if (callback) callback(error);
    else throw error;
  });
}

/** Always by force, and answering as `exec` does when it has run taskkill. */
function killOnWindows(pid: number, callback: ExecCallback | undefined): void {
  callBack(sweep(pid, 'SIGKILL'), (failure, found) => {
    if (!callback) {
      // The original ignores this failure, so it must not end the program now.
      if (failure) process.emitWarning(failure);
    } else if (failure || !found) {
      const error =
        failure ?? Object.assign(new Error(`The process "${pid}" not found.`), { code: NOT_FOUND });
      callback(error, '', `ERROR: ${error.message}\r\n`);
    } else {
      callback(null, '', '');
    }
  });
}

function refusal(pid: number): Error | undefined {
  if (Number.isNaN(pid)) return new Error('pid must be a number');
  if (pid > 0 || pid < -1) return undefined;
  // To kill(2) these mean the caller's own group, and every process there is.
  const error = new RangeError(`pid must not be 0 or -1. Received ${pid}`);
  return Object.assign(error, { code: 'ERR_OUT_OF_RANGE' });
}

/** Sends SIGTERM to a process and its descendants. Calls back when it is sent, not when they exit. */
function treeKill(pid: number, callback?: (error?: Error) => void): void;
/** Sends `signal` to a process and its descendants. On Windows they are always terminated. */
function treeKill(pid: number, signal?: string | number, callback?: (error?: Error) => void): void;
function treeKill(target: unknown, second?: string | number | Callback, third?: Callback): void {
  const [signal, callback] = typeof second === 'function' ? [undefined, second] : [second, third];
  // biome-ignore lint/correctness/useParseIntRadix: the original reads '0x10' as 16, not as 0
  const pid = Number.parseInt(String(target));
  const error = refusal(pid);
  if (error && !callback) throw error;
  if (error) callback?.(error);
  else if (process.platform === 'win32') killOnWindows(pid, callback as ExecCallback | undefined);
  else killOnPosix(pid, signal === 0 ? 0 : ((signal || 'SIGTERM') as Signal), callback);
}

// Lets `import * as treeKill` compile, as it does with the original's types.
declare namespace treeKill {}

export = treeKill;
