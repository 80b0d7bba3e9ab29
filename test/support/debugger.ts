// A real gdb, attached from outside, that does not collect its target's threads when they die.
import { spawn } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { testWithDebian } from './debian.js';
import { listenTo } from './fixtures.mjs';
import { statOf } from './kernel.mjs';

// Yama lets only root attach to a process that is not its own descendant.
export const gdbTest = testWithDebian(['gdb'], {
  isMet: process.getuid?.() === 0,
  need: 'root on Linux',
});

/** Resolves once gdb holds every thread of `pid`. It lets go when the test ends. */
export async function attachDebugger(pid) {
  const commands = ['-ex', 'shell echo attached $PPID; read line'];
  const options = ['-batch', '-nx', '--readnever', '-iex', 'set auto-solib-add off'];
  const gdb = listenTo(
    spawn('gdb', [...options, '-p', `${pid}`, ...commands], { stdio: ['pipe', 'pipe', 'ignore'] }),
  );
  onTestFinished(() => gdb.child.stdin.end());
  await gdb.one('attached');
}

/** The state letter of each thread. */
export function threadStates(pid) {
  return readdirSync(`/proc/${pid}/task`)
    .map((thread) => statOf(`${pid}/task/${thread}`)?.state)
    .join('');
}
