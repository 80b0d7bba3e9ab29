import { messageOf } from '../core/errors.js';
import { currentSystem } from './current.js';

/** What proctable can do here. */
export interface Capabilities {
  /** Whether the process table can be read. */
  available: boolean;
  /** Why not. */
  reason?: string;
  /** Whether signals travel through a kernel handle, rather than follow a check of the PID. */
  raceFreeSignals: boolean;
}

/** Says whether proctable works here, and how exactly it signals. Never throws. */
export function capabilities(): Capabilities {
  const system = currentSystem();
  try {
    const { raceFreeSignals } = system.host();
    system.read({ scope: 'pids', pids: [system.pid] });
    return { available: true, raceFreeSignals };
  } catch (error) {
    return { available: false, reason: messageOf(error), raceFreeSignals: false };
  }
}
