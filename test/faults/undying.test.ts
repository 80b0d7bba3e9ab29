// A process in a frozen version 1 cgroup sleeps uninterruptibly, as on a dead NFS server.
import {
  accessSync,
  constants,
  mkdtempSync,
  readFileSync,
  rmdirSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { killTree, killTreeSync, status, waitForExit } from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { actor } from '../support/fixtures.mjs';
import { isAlive, living, stateOf, until } from '../support/kernel.mjs';
import { isLinux, testIf } from '../support/needs.js';
import { outcomes } from '../support/report.js';

const FREEZER = '/sys/fs/cgroup/freezer';

function isWritable(path) {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

// SIGKILL gets through the freezer of version 2. Wine can show Linux's cgroups to a Windows Node,
// whose PIDs would name strangers there.
const hasFreezer = isLinux && isWritable(join(FREEZER, 'cgroup.procs'));
const freezerTest = testIf(hasFreezer, 'a cgroup v1 freezer');

/** Freezes one process in a cgroup of its own, which goes with the test. Returns the thaw. */
async function freeze(pid) {
  const cgroup = mkdtempSync(join(FREEZER, 'proctable-'));
  const state = join(cgroup, 'freezer.state');
  const thaw = () => writeFileSync(state, 'THAWED');
  onTestFinished(async () => {
    thaw();
    await until(() => readFileSync(join(cgroup, 'tasks'), 'utf8') === '');
    rmdirSync(cgroup);
  });
  writeFileSync(join(cgroup, 'cgroup.procs'), String(pid));
  writeFileSync(state, 'FROZEN');
  await until(() => readFileSync(state, 'utf8') === 'FROZEN\n');
  return thaw;
}

for (const kill of [killTree, killTreeSync]) {
  freezerTest(`${kill.name} kills the rest, and ends in ETIMEDOUT`, async () => {
    const tree = actor('setsid [ [ say other ] say stuck ] say other');
    const [stuck, others] = [await tree.one('stuck'), await tree.all('other', 2)];
    const thaw = await freeze(stuck);

    const error = await failureOf(() => kill(tree.child, { graceMs: 20, confirmMs: 200 }));
    expect(error).toMatchObject({ name: 'ProcessTreeKillError', code: 'ETIMEDOUT' });
    expect(outcomes(error.report)[stuck]).toBe('survived');
    await until(() => living(others).length === 0);
    expect([stateOf(stuck), status(stuck)]).toEqual(['D', 'alive']);

    const exited = waitForExit(stuck);
    thaw();
    await exited;
    expect(isAlive(stuck)).toBe(false);
  });
}

freezerTest('a member that comes back within confirmMs is killed', async () => {
  const tree = actor('ignore-term [ say stuck ] say root');
  const [stuck] = [await tree.one('stuck'), await tree.one('root')];
  const thaw = await freeze(stuck);
  const killing = killTree(tree.child, { graceMs: 0, confirmMs: 20_000 });
  await tree.exited;
  thaw();
  expect(outcomes(await killing)).toEqual({ [tree.pid]: 'killed', [stuck]: 'killed' });
  expect(isAlive(stuck)).toBe(false);
});
