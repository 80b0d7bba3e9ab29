import type { ChildProcess } from 'node:child_process';
import type { ProcessRow } from '../core/rows.js';
import type { Container } from '../kill/container.js';
import type { System } from '../system/system.js';

/** What a spawned tree hears from its enclosure, always from the event loop. */
export interface Occupant {
  members(): ProcessRow[];
  /** The enclosure has emptied, or has been lost. */
  onChange(): void;
}

/** A container with a command in it. */
export interface Enclosure extends Container {
  readonly child: ChildProcess;
  readonly root: ProcessRow | null;
  /** Whether it broke while it held processes. It then counts as empty. */
  readonly isLost: boolean;
  /** Whether the command is known to have exited, perhaps before `child` has said so. */
  readonly hasExited: boolean;
  /** Called once, before `spawnTree` returns. */
  begin(occupant: Occupant): void;
  /** From now on our death kills nobody. */
  release(): void;
}

/** For a command that never started. */
export function vacant(child: ChildProcess): Enclosure {
  return {
    child,
    root: null,
    containment: 'kernel',
    isLost: false,
    hasExited: true,
    holds: () => [],
    isEmpty: () => true,
    killAll() {},
    begin() {},
    release() {},
  };
}

/** The row of a command that has not been reaped, unless the system withholds it. */
export function readCommand(system: System, pid: number): ProcessRow | null {
  return system.read({ scope: 'pids', pids: [pid] }).rows[0] ?? null;
}
