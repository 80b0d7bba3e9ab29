// Finds what is left of a tree by a variable that all of it has inherited, without proctable.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { isAlive, statOf, until } from '../../support/kernel.mjs';

function read(pid, file, how = readFileSync) {
  try {
    return how(`/proc/${pid}/${file}`, 'latin1');
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return '';
    throw error;
  }
}

/** The soft RLIMIT_LOCKS, by which proctable marks a member. */
export const locksOf = (pid) => /Max file locks +(\S+)/.exec(read(pid, 'limits'))?.[1];

const describe = (pid) => ({
  ...statOf(pid),
  pid,
  cmdline: read(pid, 'cmdline').replaceAll('\0', ' ').trim(),
  fds: [1, 2].map((fd) => read(pid, `fd/${fd}`, readlinkSync)),
  locks: locksOf(pid),
});

/** The live processes that have `variable`, a NAME=value. The first pass is made within the call. */
export async function survivorsOf(variable) {
  const survivors = [];
  let undecided = readdirSync('/proc').map(Number).filter(Boolean);
  await until(() => {
    undecided = undecided.filter((pid) => {
      const environ = read(pid, 'environ');
      if (environ.includes(`${variable}\0`)) survivors.push(describe(pid));
      // A zombie's reads as empty, but so does that of a process in the middle of an exec.
      return environ === '' && isAlive(pid);
    });
    return undecided.length === 0;
  }, 'every process shows its environment');
  return survivors;
}

export function signalIfThere(pid, signal) {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}

/** Kills the survivors, and returns those that it found at first. */
export async function sweep(variable) {
  let first;
  await until(async () => {
    const survivors = await survivorsOf(variable);
    first ??= survivors;
    for (const { pid } of survivors) signalIfThere(pid, 'SIGKILL');
    return survivors.length === 0;
  }, `nobody has ${variable}`);
  return first;
}
