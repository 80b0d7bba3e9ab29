import { messageOf } from './errors.js';

/** What proctable can do here. */
export interface Capabilities {
  /** Whether the process table can be read. */
  available: boolean;
  /** Why it cannot be read, if `available` is false. */
  reason?: string;
  /** Whether signals travel through a kernel handle, rather than follow a check of the PID. */
  raceFreeSignals: boolean;
}

export function unavailable(error: unknown): Capabilities {
  return { available: false, reason: messageOf(error), raceFreeSignals: false };
}
