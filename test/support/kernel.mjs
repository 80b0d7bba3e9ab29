// What the kernel says, learnt without proctable: kills are judged by this.
import { spawnSync } from 'node:child_process';
import { closeSync, openSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { isLinux, isWindows } from './platform.mjs';
import { atMost } from './time.mjs';

// Elsewhere a missing file would pass for a process that is gone.
function requireLinux() {
  if (!isLinux) throw new Error('Only a test for Linux may read /proc');
}

/** Linux only. Undefined if the process is gone. */
export function statOf(pid) {
  requireLinux();
  try {
    const text = readFileSync(`/proc/${pid}/stat`, 'latin1');
    const [state, ...fields] = text.slice(text.lastIndexOf(')') + 2).split(' ');
    const [ppid, pgid, sid] = fields.map(Number);
    return { pid, state, ppid, pgid, sid, threads: Number(fields[16]), start: Number(fields[18]) };
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return undefined;
    throw error;
  }
}

/** Linux only. */
export function allStats() {
  return readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) && statOf(Number(name))) || []);
}

/** The state letter of ps, or undefined if the process is gone. Windows has only 'R'. */
export function stateOf(pid) {
  if (isLinux) return statOf(pid)?.state;
  if (!isWindows) {
    return spawnSync('/bin/ps', ['-o', 'stat=', '-p', `${pid}`], {
      encoding: 'utf8',
    }).stdout.trim()[0];
  }
  try {
    return process.kill(pid, 0) && 'R';
  } catch (error) {
    if (error.code === 'ESRCH') return undefined;
    throw error;
  }
}

export function isAlive(pid) {
  if (!isLinux) return !['Z', undefined].includes(stateOf(pid));
  const stat = statOf(pid);
  return stat !== undefined && stat.state !== 'X' && (stat.state !== 'Z' || stat.threads > 1);
}

export function living(pids) {
  return pids.filter((pid) => isAlive(pid));
}

/** Holds up the event loop, as a program that is busy elsewhere would. */
export function blockUntilDead(pid) {
  while (isAlive(pid)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
}

// glibc's allocator reads this once, on whichever thread first gives memory back. On a busy machine
// a listing can catch it open, and it would be taken for a leak of ours.
const READ_BY_MALLOC = '/proc/sys/vm/overcommit_memory';

/** Linux only: what this process's open descriptors refer to. */
export function openDescriptors() {
  requireLinux();
  return readdirSync('/proc/self/fd').flatMap((fd) => {
    try {
      const link = readlinkSync(`/proc/self/fd/${fd}`);
      return link === READ_BY_MALLOC ? [] : link;
    } catch {
      return []; // the listing's own
    }
  });
}

/** Opens files until this process may open no more. Returns a function that closes them. */
export function useUpDescriptors() {
  const held = [];
  try {
    for (;;) held.push(openSync('/dev/null'));
  } catch (error) {
    if (error.code !== 'EMFILE') throw error;
  }
  return () => held.splice(0).map((fd) => closeSync(fd));
}

/** Waits for a state that no fixture can announce, such as having become a zombie. */
export async function until(condition, what = String(condition)) {
  const deadline = performance.now() + atMost(5000);
  while (!(await condition())) {
    if (performance.now() > deadline) throw new Error(`Timed out waiting until ${what}`);
    await pause(2);
  }
}
