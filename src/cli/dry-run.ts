import type { KillOptions } from '../index.js';

/** A kill that spares everyone finds the same members and meets the same refusals as the real one. */
export const SPARE_ALL: KillOptions = { spare: () => true, graceMs: 0, escalate: false };
