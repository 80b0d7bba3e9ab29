// The read of a tree's kin, beside what the whole of /proc shows.
import { expect } from 'vitest';
import { NO_TRACES } from '../../src/members/traces.js';
import { currentSystem } from '../../src/system/current.js';
import { actor } from '../support/fixtures.mjs';
import { allStats, statOf, until } from '../support/kernel.mjs';
import { hasPidfds, linuxTest, testIf } from '../support/needs.js';

const kinTest = testIf(hasPidfds, 'a kernel that can read kin');

function kinInProc(id) {
  const all = allStats();
  const ids = new Set([id]);
  for (const it of ids) {
    for (const { pid, ppid, pgid, sid } of all) if ([ppid, pgid, sid].includes(it)) ids.add(pid);
  }
  return [...ids].filter(statOf);
}

const orphan = (words = '') => `[ [ ${words} say kin ] say middle exit ]`;

const TREES = {
  'children of several threads': ['thread[ say kin ] thread[ [ say kin ] ] [ say kin ]', 3],
  'orphans in its session': [`setsid ${orphan()} ${orphan('setpgid')}`, 2],
  'orphans in its group': [`setpgid ${orphan()} ${orphan('[ setsid say kin ]')}`, 3],
  'the sessions of orphans': [`setsid ${orphan(`[ setsid reap ${orphan()} ]`)}`, 2],
};

for (const [name, [words, count]] of Object.entries(TREES)) {
  kinTest(`it finds ${name}, and few strangers`, async () => {
    const crowd = actor('100*[ say stranger ]');
    await crowd.all('stranger', 100);
    const tree = actor(`reap ${words} say root`);
    await Promise.all([tree.one('root'), tree.all('kin', count)]);
    // /proc still lists a process that is being reaped, which to proctable is gone.
    const middles = await tree.all('middle', words.split('say middle').length - 1);
    await until(() => !middles.some(statOf));
    const expected = [...kinInProc(tree.pid), process.pid, process.ppid];
    for (const search of ['adopters', 'everywhere']) {
      const { rows, partlySearched } = currentSystem().readKin([tree.pid], search, NO_TRACES);
      const pids = rows.map(({ pid }) => pid);
      expect(pids).toEqual(expect.arrayContaining(expected));
      expect(pids.length).toBeLessThan(50);
      expect(partlySearched.has(tree.pid)).toBe(
        search === 'adopters' && words.startsWith('setsid'),
      );
    }
  });
}

kinTest('it finds the session of a leader that has been reaped', async () => {
  const tree = actor('setsid [ setpgid say kin ] exit');
  const [kin] = await Promise.all([tree.one('kin'), tree.exited]);
  const { rows } = currentSystem().readKin([tree.pid], 'adopters', NO_TRACES);
  expect(rows.map(({ pid }) => pid)).toContain(kin);
});

linuxTest('it is refused where the kernel cannot tell that a number is unused', () => {
  expect(currentSystem().readKin([process.pid], 'adopters', NO_TRACES) === null).toBe(!hasPidfds);
});
