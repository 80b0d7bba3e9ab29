import { describe } from 'vitest';
import { Machine } from './kernel/machine.js';

export const NEVER = Number.POSITIVE_INFINITY;

/** Describes tests for each of the systems. `boot` puts a fresh one under the public API. */
export function on(systems, body) {
  describe.for(systems)('on simulated %s', (name) => body(() => new Machine(name)));
}

export function living(...processes) {
  return processes.filter(({ isDead }) => !isDead).map(({ pid }) => pid);
}

/** Those that got any signal at all. */
export function signalled(...processes) {
  return processes.filter(({ received }) => received.length > 0).map(({ pid }) => pid);
}

/** The signals that it got, apart from those of a freeze. */
export function heardBy({ received }) {
  return received.filter((signal) => signal !== 'SIGSTOP' && signal !== 'SIGCONT');
}

/** Each signal from now on, as { process, signal, toGroup, at }; `at` counts from now. */
export function recordSignals({ system, clock }) {
  const log = [];
  const began = clock.now;
  system.on('signal', (process, signal, { toGroup = false }) => {
    log.push({ process, signal, toGroup, at: clock.now - began });
  });
  return log;
}

/** Makes this many of the next calls of that name fail. */
export function failNext({ system }, name, count = 1) {
  let left = count;
  system.fails = (call) => call === name && left-- > 0;
}

/** `sh -c 'app | tee'` with job control: tee is in the group of app, and no part of its tree. */
export function pipeline(machine, traits) {
  const shell = machine.spawn({ name: 'sh' });
  const app = shell.fork(traits).setpgid();
  return { shell, app, tee: shell.fork({ name: 'tee' }).setpgid(app) };
}

/** Forks through a middle process that exits, and returns the orphan. */
export function orphanOf(process, traits) {
  const middle = process.fork();
  const orphan = middle.fork(traits);
  middle.exit();
  return orphan;
}
