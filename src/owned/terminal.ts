// Tells the keepers of an exit that follows a Ctrl-C, which their commands have had too.
import type { Container } from '../system/container.js';
import type { System } from '../system/system.js';

/** For each container, a function that tells its keeper if there has been a Ctrl-C in its time. */
const warnings = new Set<() => void>();

function warnKeepers(): void {
  for (const warn of warnings) warn();
}

/**
 * A keeper can see that its owner died of Ctrl-C, but not that a listener answered it with
 * `process.exit()`. So such an exit is announced. Returns a way to end that.
 */
export function announceInterruptedExit(system: System, container: Container): () => void {
  const senders = system.senders();
  if (!senders) return () => {};
  const stopTracing = senders.trace(['SIGINT']);
  const keysBefore = senders.count('SIGINT', 'terminal');
  const warn = (): void => {
    if (senders.count('SIGINT', 'terminal') > keysBefore) container.expectInterruption?.();
  };
  if (warnings.size === 0) process.on('exit', warnKeepers);
  warnings.add(warn);
  return () => {
    stopTracing();
    if (warnings.delete(warn) && warnings.size === 0) process.off('exit', warnKeepers);
  };
}
