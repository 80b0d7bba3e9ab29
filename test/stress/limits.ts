// Command lines that run a scenario with little of something.
import { release } from 'node:os';
import { isLinux, testIf } from '../support/needs.js';
import { NEW_NAMESPACE } from '../support/scenario.js';

const [major, minor] = release().split('.').map(Number);

/** Before Linux 6.14 there is one `pid_max`, and to set it in a namespace sets the machine's. */
export const hasOwnPidMax = isLinux && major * 1000 + minor >= 6014;

export const pidMaxTest = testIf(
  hasOwnPidMax && Boolean(process.env.PROCTABLE_IN_NAMESPACE),
  'a pid_max for each PID namespace',
);

/** A new namespace that has only `count` PIDs to hand out, over and over. */
export function withPids(count: number) {
  if (!hasOwnPidMax) throw new Error('pid_max is machine-wide on this kernel');
  // After a wrap the kernel starts again at 300.

  return after(`echo ${300 + count} > /proc/sys/kernel/pid_max`);
}

export function withDescriptors(count: number) {
  return after(`ulimit -n ${count}`);
}

/** A new namespace, in which a line of shell runs first. */
export function after(script: string) {
  return [...NEW_NAMESPACE, 'sh', '-c', `${script} && exec "$@"`, 'sh'];
}
