import { messageOf } from '../core/errors.js';
import type { Capabilities } from './capabilities.js';

export function unavailable(error: unknown): Capabilities {
  return { available: false, reason: messageOf(error), raceFreeSignals: false };
}
