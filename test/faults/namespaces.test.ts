// Time namespaces, Node as init, and sandboxes that refuse pidfds.
import { spawnSync } from 'node:child_process';
import { constants } from 'node:os';
import { describe, expect } from 'vitest';
import { identify } from '../../src/index.js';
import { actor } from '../support/fixtures.mjs';
import { isAlive } from '../support/kernel.mjs';
import { namespaceTest, testIf } from '../support/needs.js';
import { outcomes } from '../support/report.js';
import { NEW_NAMESPACE, scenario } from '../support/scenario.js';

/** Reads the table and kills a stubborn tree. */
async function readAndKill({ actor, capabilities, killTree, living, snapshot }) {
  const tree = actor('setsid ignore-term [ [ say ready ] exit ] [ say ready ] say ready');
  const pids = await tree.all('ready', 3);
  const table = snapshot();
  const report = await killTree(tree.child, { graceMs: 10 });
  return {
    complete: table.complete,
    agesMs: table.rows.map((row) => Date.now() - row.startTime),
    outcomes: pids.map((pid) => report.processes.find((entry) => entry.pid === pid)?.outcome),
    left: living(pids),
    raceFreeSignals: capabilities().raceFreeSignals,
  };
}

const WORKS = { complete: true, outcomes: ['killed', 'killed', 'killed'], left: [] };

describe('in a time namespace', () => {
  const isPossible = spawnSync('unshare', ['--time', '--fork', 'true']).status === 0;
  const timeTest = testIf(isPossible && process.env.PROCTABLE_IN_NAMESPACE, 'time namespaces');
  const shifted = (seconds) => ['unshare', '--time', `--boottime=${seconds}`, '--fork'];

  timeTest('whose clock is ahead, start times are right and kills work', async () => {
    const result = await scenario(readAndKill, { under: [...NEW_NAMESPACE, ...shifted(1e7)] });
    expect(result).toMatchObject(WORKS);
    for (const age of result.agesMs) expect(Math.abs(age)).toBeLessThan(60_000);
  });

  // As after a restore from a checkpoint. The kernel shows the older ones' start times wrapped.
  timeTest('whose clock began after other processes did, kills work', async () => {
    // Offsets are whole seconds, and the zero must fall after init's birth and before Node's.
    const setBack = `sleep 1.05; zero=$(cut -d. -f1 /proc/uptime); sleep 0.02
      exec unshare --time --boottime=-$zero --fork "$@"`;
    const under = [...NEW_NAMESPACE, 'sh', '-c', setBack, 'sh'];
    const result = await scenario(readAndKill, { under });
    expect(result).toMatchObject(WORKS);
    for (const age of result.agesMs) expect(Math.abs(age)).toBeLessThan(60_000);
  });

  timeTest('a token from outside is foreign, and its process is left alone', async () => {
    const outsider = identify(await actor('say ready').one('ready'));
    const result = await scenario(
      async ({ failureOf, input, killTree, status }) => [
        status(input),
        (await failureOf(() => killTree(input))).code,
      ],
      { under: shifted(1000), input: outsider },
    );
    expect(result).toEqual(['foreign', 'EUNVERIFIED']);
    expect(isAlive(outsider.pid)).toBe(true);
  });
});

describe('with Node as PID 1', () => {
  const under = NEW_NAMESPACE.slice(0, -1);

  namespaceTest('a kill succeeds although nobody reaps the orphans', async () => {
    expect(await scenario(readAndKill, { under })).toMatchObject(WORKS);
  });

  namespaceTest('it can kill all its descendants, adopted ones too, but not itself', async () => {
    const { pid, pids, error, report, left } = await scenario(
      async ({ actor, failureOf, killTree, living }) => {
        const daemon = actor('[ setsid ignore-term say ready ] exit');
        const pids = [await daemon.one('ready'), await actor('say ready').one('ready')];
        await daemon.exited;
        const error = await failureOf(() => killTree(process.pid));
        const report = await killTree(process.pid, { includeRoot: false, graceMs: 200 });
        return { pid: process.pid, pids, error, report, left: living(pids) };
      },
      { under },
    );
    expect({ pid, code: error.code, left }).toEqual({
      pid: 1,
      code: 'ERR_UNSAFE_TARGET',
      left: [],
    });
    expect(Object.keys(outcomes(report)).map(Number)).toEqual(pids);
  });
});

describe('when seccomp refuses pidfds', () => {
  for (const code of ['EPERM', 'ENOSYS', 'EACCES']) {
    namespaceTest(`with ${code}, kills work and say that they are not race-free`, async () => {
      const under = [...NEW_NAMESPACE, `--no-pidfd=${constants.errno[code]}`];
      const result = await scenario(readAndKill, { under });
      expect(result).toMatchObject({ ...WORKS, raceFreeSignals: false });
    });
  }
});
