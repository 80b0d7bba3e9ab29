// Notices the exit of a process whose ChildProcess belongs to the user, or for which we have only a
// row.
import type { ChildProcess } from 'node:child_process';
import { attempt } from '../../core/attempt.js';
import type { ExitStatus } from '../../core/exit-status.js';
import type { ProcessRow } from '../../core/rows.js';
import type { Spawned } from '../container.js';
import { nextTick } from '../originals.js';
import type { System } from '../system.js';

const EXIT_POLL_MS = 50;

/**
 * Calls `hear` before the listeners of each event. It wraps `emit`, because the user could remove a
 * listener with `removeAllListeners`.
 */
export function overhear(
  child: ChildProcess,
  hear: (event: unknown, first: unknown) => void,
): void {
  const { emit } = child;
  const value = (...args: [string, ...unknown[]]): boolean => {
    hear(args[0], args[1]);
    return Reflect.apply(emit, child, args);
  };
  Object.defineProperty(child, 'emit', { value, writable: true, configurable: true });
}

function followChild(child: ChildProcess, onEnd: (status: ExitStatus) => void): void {
  let hasEnded = false;
  const check = (): void => {
    if (hasEnded || (child.exitCode ?? child.signalCode) === null) return;
    hasEnded = true;
    onEnd({ exitCode: child.exitCode, signal: child.signalCode });
  };
  overhear(child, check);
  nextTick(check);
}

function followRow(
  system: System,
  row: ProcessRow | null,
  onEnd: (status: ExitStatus) => void,
): void {
  const record = row && system.openExitRecord(row);
  const handle = row && system.open(row);
  // An exit may be delivered in the middle of a blocking kill, so `onEnd` waits for the next tick.
  const end = (): void => {
    const ending = attempt(() => record?.read()).value;
    record?.close();
    handle?.close();
    nextTick(onEnd, {
      exitCode: typeof ending === 'object' ? ending.exitCode : null,
      signal: null,
    });
  };
  const poll = (): void => {
    if (attempt(() => handle?.hasExited() ?? true).value) end();
    else system.setTimer(EXIT_POLL_MS, poll, false);
  };
  if (!handle?.watch(end)) poll();
}

/**
 * Calls `onEnd` once the process has exited. After a failed spawn the exit code is minus the errno.
 * It does not keep the event loop alive.
 */
export function whenEnded(
  system: System,
  { row, child }: Omit<Spawned, 'pid'>,
  onEnd: (status: ExitStatus) => void,
): void {
  if (child) followChild(child, onEnd);
  else followRow(system, row, onEnd);
}
