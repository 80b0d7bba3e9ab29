import original from 'pidtree';
import { describe, expect, test } from 'vitest';
import { failureOf } from '../support/failure.mjs';
import { nodeTree } from '../support/fixtures.mjs';
import { allStats, until } from '../support/kernel.mjs';
import { isWine, linuxTest, namespaceTest, rootTest, testIf } from '../support/needs.js';
import { NOBODY, scenario, withHidepid } from '../support/scenario.js';
import { callbackOf, mixedTree, NO_SUCH_PID, require, wrappedChain } from './support.js';

const pidtree = require('proctable/pidtree');

const OPTIONS = [
  undefined,
  null,
  7,
  {},
  { root: true },
  { advanced: true },
  { root: 1, advanced: 1 },
];

const NO_WMIC = "Windows's wmic: Wine's prints UTF-16";
const originalTest = testIf(!isWine, NO_WMIC);

describe('answers as the original does', () => {
  originalTest('on a tree of Node processes', async () => {
    const tree = nodeTree({ children: [{ count: 2, children: [{}] }] });
    const pids = await tree.all('ready', 5);
    const found = await pidtree(tree.pid, { root: true });
    expect(found[0]).toBe(tree.pid);
    expect(found).toEqual(expect.arrayContaining(pids));
    expect(new Set(found)).toEqual(new Set(await original(tree.pid, { root: true })));
  });

  // On macOS the original's siblings come in order of terminal.
  linuxTest('with every option and in both forms, zombies included', async () => {
    const { root, zombie, pids } = await mixedTree();
    expect(new Set(await pidtree(root, { root: true }))).toEqual(new Set(pids));
    for (const pid of [root, `${root}abc`, zombie]) {
      for (const options of OPTIONS) {
        expect(await pidtree(pid, options)).toStrictEqual(await original(pid, options));
      }
      expect(await callbackOf(pidtree, pid)).toEqual(await callbackOf(original, pid));
    }
    const args = [root, { advanced: true }];
    expect(await callbackOf(pidtree, ...args)).toEqual(await callbackOf(original, ...args));
  });

  namespaceTest('when the PIDs have wrapped', async () => {
    const [top, ...below] = await wrappedChain();
    expect([await pidtree(top), await original(top)]).toEqual([below, below]);
  });

  namespaceTest('for -1, and for 0, which is known only as a parent', async () => {
    const { pids } = await mixedTree();
    // An earlier test's fixture would be in one list and not in the next.
    const lasting = [1, process.ppid, process.pid, ...pids];
    await until(() => allStats().every(({ pid }) => lasting.includes(pid)));
    for (const pid of [-1, 0]) {
      const options = { root: true, advanced: true };
      const [theirs, ours] = [await original(pid, options), await pidtree(pid, options)];
      // The original also lists its own ps.
      const isStillThere = (link) => ours.some(({ pid }) => pid === link.pid);
      expect(ours).toStrictEqual(theirs.filter(isStillThere));
      expect(theirs.length - ours.length).toBe(1);
    }
  });

  test.for([null, undefined, [], 'invalid', -2, NO_SUCH_PID, 2 ** 40])(
    'for %j',
    async (pid, { skip }) => {
      skip(isWine && pid > 0, `needs ${NO_WMIC}`);
      expect(await failureOf(() => pidtree(pid))).toEqual(await failureOf(() => original(pid)));
      expect(await callbackOf(pidtree, pid)).toEqual(await callbackOf(original, pid));
    },
  );
});

linuxTest('a process without children has none: no ps is among them', async () => {
  const found = await scenario(({ require }) => require('proctable/pidtree')(process.pid), {
    env: { PATH: '' },
  });
  expect(found).toEqual([]);
});

rootTest('a hidden process has its visible children, or else is an error', async () => {
  const result = await scenario(
    async ({ require, actor, failureOf, input }) => {
      const pidtree = require('proctable/pidtree');
      // A grandchild, as the fixture itself must be ours to stop.
      const tree = actor(`[ say hidden ] uid ${input} say ready`);
      const [hidden] = [await tree.one('hidden'), await tree.one('ready')];
      process.setgroups([]);
      process.setgid(input);
      process.setuid(input);
      return {
        caller: process.pid,
        ofInit: await pidtree(1, { root: true, advanced: true }),
        ofHidden: (await failureOf(() => pidtree(hidden))).code,
        ofMissing: (await failureOf(() => pidtree(30_000))).message,
      };
    },
    { under: withHidepid(2), input: NOBODY },
  );
  expect(result).toMatchObject({
    ofInit: [{ pid: 1 }, { ppid: 1, pid: result.caller }],
    ofHidden: 'EACCES',
    ofMissing: 'No matching pid found',
  });
});
