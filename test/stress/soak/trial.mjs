// One kill of the soak: starts a program, kills it, and says what went wrong.
import { setTimeout as pause } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { stateOf } from '../../support/kernel.mjs';
import { PROGRAMS } from './programs.mjs';
import { SETTINGS } from './settings.mjs';
import { locksOf, signalIfThere, survivorsOf, sweep } from './survivors.mjs';

const DEFAULT_GRACE_MS = 5000;
const PATIENCE_MS = 15_000;
const UNMARKED = locksOf(process.pid);

const { PATH, HOME, PROCTABLE_FIXTURES } = process.env;
const SPAWN_OPTIONS = {
  cwd: fileURLToPath(new URL('project', import.meta.url)),
  env: { PATH, HOME, PROCTABLE_FIXTURES },
};

/** Collects output. `hear` gives a pattern's match once there is one, or null if none comes. */
function listen(streams) {
  let text = '';
  let onText;
  for (const stream of streams) {
    stream.on('data', (data) => {
      text += data;
      onText?.();
    });
  }
  const hear = (pattern) =>
    new Promise((resolve) => {
      const timer = setTimeout(resolve, PATIENCE_MS, null);
      onText = () => {
        const match = pattern.exec(text);
        if (!match) return;
        clearTimeout(timer);
        resolve(match);
      };
      onText();
    });
  async function expect(pattern) {
    const match = await hear(pattern);
    if (!match) throw new Error(`No ${pattern} in the output: ${text}`);
    return Number(match[1]);
  }
  return { hear, expect, all: (pattern) => text.match(pattern) ?? [] };
}

async function harmToShell(pid, output) {
  const harm = (await output.hear(/status \d/)) ? [] : [`stuck in state ${stateOf(pid)}`];
  return [...harm, ...output.all(/Stopped|continued \d+/g)];
}

async function harmToNeighbour(pid, output) {
  signalIfThere(pid, 'SIGUSR1');
  const harm = (await output.hear(/done \d/)) ? [] : [`stuck in state ${stateOf(pid)}`];
  return [...harm, ...output.all(/hit \d+ \d+|lost \d+/g)];
}

/** Returns the `faults`, a list of evidence for each kind, and the kill's `report`. */
export async function trial({ id, program, setting, delayMs, killSignal }, killer) {
  const variable = `SOAK_KILL=${id}`;
  // Through env, so that no shell or keeper outside the tree has the variable.
  const command = ['env', variable, 'sh', '-c', `echo root $$; ${PROGRAMS[program].line}`];
  const { target, shell, streams } = SETTINGS[setting](command, SPAWN_OPTIONS, killer);
  const output = listen(streams);
  const root = await output.expect(/root (\d+)\s/);
  const neighbour = await output.expect(/neighbour (\d+)\s/);
  // With the line's end, since a terminal also echoes the command.
  await output.expect(/ready\r?\n/);
  await pause(delayMs);

  let report;
  const rejected = [];
  const began = performance.now();
  try {
    report = await killer.killTree(target ?? root, killSignal ? { killSignal } : undefined);
  } catch (error) {
    rejected.push(`${error.code}: ${error.message}`);
    report = error.report;
  }
  const tookMs = Math.round(performance.now() - began);
  let survivors = await survivorsOf(variable);
  if (survivors.length > 0 && killer.settleMs) {
    await pause(killer.settleMs);
    survivors = [];
  }
  // This second look also finds the child of one who forked and exited during the first.
  const swept = await sweep(variable);

  const wasForced = report?.escalated || (report && tookMs >= DEFAULT_GRACE_MS);
  const faults = {
    survivor: survivors.length > 0 ? survivors : swept,
    rejected,
    needless: wasForced && !killSignal ? [`escalated: ${report.escalated}, ${tookMs} ms`] : [],
    neighbour: await harmToNeighbour(neighbour, output),
    shell: shell ? await harmToShell(shell.pid, output) : [],
    marked: output.all(/marked \d+/g),
  };
  for (const [name, pid] of Object.entries({ init: 1, caller: process.pid, shell: shell?.pid })) {
    const locks = pid && locksOf(pid);
    if (locks && locks !== UNMARKED) faults.marked.push(`${name}: ${locks}`);
  }
  shell?.kill('SIGKILL');
  return { root, faults, report };
}
