// Real PID reuse, which only the root of a private PID namespace can force.
import { writeFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { statOf, until } from './kernel.mjs';

// Start times count in ticks of 10 ms, and a newcomer born in the same tick has the same token.
const TWO_TICKS_MS = 20;

/** Whatever starts after this is younger, by its start time, than whatever runs now. */
export function nextTick() {
  return pause(TWO_TICKS_MS);
}

export function setNextPid(pid) {
  if (!process.env.PROCTABLE_IN_NAMESPACE) throw new Error('Not in a private PID namespace');
  writeFileSync('/proc/sys/kernel/ns_last_pid', String(pid - 1));
}

/** Calls `start`, which returns a fixture, so that the fixture gets `pid` once that is free. */
export async function reusePid(pid, start) {
  await until(() => !statOf(pid), `process ${pid} is reaped`);
  await nextTick();
  for (let attempt = 0; attempt < 20; attempt++) {
    setNextPid(pid);
    const fixture = start();
    if (fixture.pid === pid) return fixture;
    // Someone's new thread was quicker.
    fixture.stop();
    await fixture.exited;
  }
  throw new Error(`Could not reuse PID ${pid}`);
}
