import { type Capabilities, unavailable } from '../core/capabilities.js';
import { currentSystem } from './current.js';

/** Says whether proctable works here, and how exactly it signals. Loads all of it. Never throws. */
export function capabilities(): Capabilities {
  const system = currentSystem();
  try {
    const { raceFreeSignals } = system.host();
    system.read({ scope: 'pids', pids: [system.pid] });
    return { available: true, raceFreeSignals };
  } catch (error) {
    return unavailable(error);
  }
}
