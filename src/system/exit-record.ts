import { endedBySignal, exitedWith } from '../core/exit-status.js';
import type { ProcessRef } from '../core/rows.js';
import { startOf } from '../core/token.js';
import type { Addon } from './addon.js';
import { callNative } from './native-errors.js';
import type { ExitRecord } from './system.js';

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
