import { channel } from 'node:diagnostics_channel';
import type { KillReport } from '../core/report.js';
import type { ProcessRow } from '../core/rows.js';
import type { Signal } from '../core/signals.js';

/**
 * A message on the diagnostics channel `proctable:kill`. Those of one kill share an `id`. A `signal`
 * is one that the kernel accepted, for one process or for a whole group.
 */
export type KillMessage = { id: number } & (
  | { type: 'start' | 'join'; processes: ProcessRow[] }
  | { type: 'signal'; signal: Signal; process: ProcessRow | null; group: number | null }
  | { type: 'end'; report: KillReport; error: Error | null }
);

const kills = channel('proctable:kill');
let lastId = 0;

/** Publishes the messages of one kill. It builds none unless someone has subscribed. */
export function openChannel(): (build: (id: number) => KillMessage) => void {
  const id = ++lastId;
  return (build) => {
    if (kills.hasSubscribers) kills.publish(build(id));
  };
}
