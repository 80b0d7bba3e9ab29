import { signalName } from './signals.js';

/** How a process ended, as a `ChildProcess` tells it: one of the two is null. */
export interface ExitStatus {
  exitCode: number | null;
  signal: NodeJS.Signals | null;
}

export function exitedWith(exitCode: number): ExitStatus {
  return { exitCode, signal: null };
}

/**
 * A real-time signal has no name, so it is reported as a shell reports it: as the exit code 128 +
 * its number.
 */
export function endedBySignal(number: number): ExitStatus {
  const signal = signalName(number);
  return signal ? { exitCode: null, signal } : exitedWith(128 + number);
}
