// `spare` is the one place where the program's own code runs in the middle of a kill.
import { expect } from 'vitest';
import { killTree, killTreeSync } from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { actor, release } from '../support/fixtures.mjs';
import { living, openDescriptors, stateOf, until } from '../support/kernel.mjs';
import { linuxTest, posixTest } from '../support/needs.js';
import { outcomes } from '../support/report.js';
import { scenario } from '../support/scenario.js';

for (const kill of [killTree, killTreeSync]) {
  linuxTest(`if it throws at the start, ${kill.name} does, and has touched nothing`, async () => {
    const tree = actor('record [ say ready await exit ] say ready await exit');
    const pids = await tree.all('ready', 2);
    const spare = (row) => {
      if (row.pid !== tree.pid) throw new RangeError('mine');
      return false;
    };
    const error = await failureOf(() => kill(tree.child, { spare }));
    expect(error).toMatchObject({ name: 'RangeError', message: 'mine' });
    expect(openDescriptors().filter((link) => link.includes('pidfd'))).toEqual([]);
    expect(living(pids)).toEqual(pids);
    pids.forEach(release);
    await tree.closed;
    expect(tree.heard('signal')).toEqual([]);
  });
}

posixTest('if it throws for a latecomer, that one is left running and the kill fails', async () => {
  const tree = actor('setsid hold-term say root await-term [ say late ] exit');
  await tree.one('root');
  const mine = new RangeError('mine');
  const spare = (row) => {
    if (row.pid !== tree.pid) throw mine;
    return false;
  };
  const error = await killTree(tree.child, { spare, graceMs: 20_000 }).catch((it) => it);
  const late = await tree.one('late');
  expect(error).toMatchObject({ code: 'EUNVERIFIED', pid: late, cause: mine });
  expect(outcomes(error.report)).toEqual({ [tree.pid]: 'exited', [late]: 'unverified' });
  expect(stateOf(late)).toMatch(/[RSDI]/);
});

linuxTest('if it exits the program during the freeze, nothing is left stopped', async () => {
  const pids = await scenario(
    async ({ actor, allStats, killTreeSync, release, require, stateOf }) => {
      const tree = actor('setsid say root await [ ] await');
      const root = await tree.one('root');
      const childOf = () => allStats().find(({ ppid }) => ppid === root);
      // The child is born after the first look, so the freeze is the first to ask about it.
      const spare = ({ pid }) => {
        if (pid === root) {
          release(root);
          while (!childOf());
          return false;
        }
        while (stateOf(root) !== 'T');
        require('node:fs').writeSync(1, JSON.stringify([root, pid]));
        process.exit(0);
      };
      killTreeSync(root, { spare, killSignal: 'SIGKILL' });
    },
  );
  expect(pids).toHaveLength(2);
  await until(() => pids.every((pid) => stateOf(pid) === 'S'));
  for (const pid of pids) process.kill(pid, 'SIGKILL');
});
