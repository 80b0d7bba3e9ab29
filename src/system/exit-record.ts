import { type ExitStatus, endedBySignal, exitedWith } from '../core/exit-status.js';
import type { ProcessRef } from '../core/rows.js';
import { startOf } from '../core/token.js';
import type { Addon } from './addon.js';
import { callNative } from './native-errors.js';

/** Keeps a process's status within reach, where the system allows, even after it is reaped. */
export interface ExitRecord {
  /** For a process that has exited. `pending`: the system may yet tell, so ask again. */
  read(): ExitStatus | 'pending' | 'withheld';
  close(): void;
}

export function openExitRecord(addon: Addon, ref: ProcessRef): ExitRecord | null {
  const record = callNative(() => addon.openExitRecord(ref.pid, startOf(ref.startToken)));
  if (!record) return null;
  return {
    read() {
      const value = callNative(() => addon.readExitRecord(record));
      if (value === undefined) return 'pending';
      if (value === null) return 'withheld';
      return value < 0 ? endedBySignal(-value) : exitedWith(value);
    },
    close: () => addon.closeExitRecord(record),
  };
}
