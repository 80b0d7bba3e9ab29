// Runs the installed command as a subprocess.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync, writeFileSync, writeSync } from 'node:fs';
import os from 'node:os';
import { onTestFinished } from 'vitest';
import { stateOf, until } from '../../support/kernel.mjs';
import { PROCTABLE, PTY, scratchPath } from './install.js';

// Extra certificates would double the time that each Node takes to start.
const ENV = { NODE_EXTRA_CA_CERTS: undefined, NO_COLOR: '', TERM: 'xterm' };
// By LANG, as bash complains if either of the others names a locale that is not installed.
const LOCALE = { LC_ALL: undefined, LC_CTYPE: undefined, LANG: 'en_US.UTF-8' };

/** `under` is a command line to run it under. The other options are those of `spawn`. */
export function start(args, { under = [], env, ...options } = {}) {
  const [program, ...rest] = [...under, ...PROCTABLE, ...args].map(String);
  const child = spawn(program, rest, {
    ...options,
    env: { ...process.env, ...ENV, ...LOCALE, ...env },
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name]?.setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  return {
    child,
    output,
    ended: once(child, 'close').then(([code, signal]) => ({ status: code ?? signal, ...output })),
    /** Waits until stdout or stderr matches, and returns the match. */
    async shows(pattern) {
      const match = () => pattern.exec(output.stdout) ?? pattern.exec(output.stderr);
      await until(match, `it shows ${pattern}`);
      return match();
    },
  };
}

export function proctable(...args) {
  return start(args).ended;
}

/** On a real terminal, whose screen is `stdout` and whose keyboard is `child.stdin`. */
export function onTerminal(args, { columns = 80, under = [], env } = {}) {
  return start(args, { under: [PTY, columns, ...under], env });
}

/** For `under`: the script has the command as "$@". */
export function inShell(script) {
  return ['sh', '-c', script, 'sh'];
}

export async function tokenOf(pid) {
  return (await proctable('token', pid)).stdout.trim();
}

/** The token of a process that had this PID before. */
export function earlierToken(token) {
  const [version, pid, start, ...scope] = token.split(':');
  return [version, pid, BigInt(start) - 1n, ...scope].join(':');
}

export function fileWith(content) {
  const path = scratchPath('server.pid');
  writeFileSync(path, content);
  return path;
}

/** A descriptor, for reading and writing, of a pipe that is full of NULs and does not block. */
export function fullPipe() {
  const path = scratchPath('pipe');
  execFileSync('mkfifo', [path]);
  const fd = openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
  onTestFinished(() => closeSync(fd));
  writeSync(fd, Buffer.alloc(2 ** 21));
  return fd;
}

export function linesOf(text) {
  return text.trimEnd().split(/\r?\n/);
}

/** The words of each line of a table, without its heading. */
export function cellsOf(text) {
  return linesOf(text)
    .slice(1)
    .map((line) => line.trim().split(/\s+/));
}

/** The table that `kill` prints, as outcomes by PID. */
export function outcomesIn(text) {
  return Object.fromEntries(cellsOf(text));
}

export function each(pids, outcome) {
  return Object.fromEntries(pids.map((pid) => [pid, outcome]));
}

/** All that an actor has been sent. A last signal of ours shows when the rest have been heard. */
export async function signalsSoFar(fixture, pid) {
  const isLast = (signal) => signal === os.constants.signals.SIGUSR2;
  // Signals that are pending together are handled by number, so ours could be recorded first.
  await until(() => ['S', 'I'].includes(stateOf(pid)), `process ${pid} has handled its signals`);
  process.kill(pid, 'SIGUSR2');
  await until(() => fixture.signalsOf(pid).some(isLast));
  return fixture.signalsOf(pid).filter((signal) => !isLast(signal));
}
