import { describe, expect, test } from 'vitest';
import { actor, nodeTree } from '../support/fixtures.mjs';
import { isWine, linuxTest, namespaceTest, posixTest, testIf } from '../support/needs.js';
import { scenario } from '../support/scenario.js';
import {
  callbackOf,
  mixedTree,
  NO_SUCH_PID,
  pretendPlatform,
  require,
  wrappedChain,
} from './support.js';

const psTree = require('proctable/ps-tree');
const original = require('ps-tree');

const childrenOf = async (call, pid) => (await callbackOf(call, pid)).given[1];
const pidsOf = (rows) => rows.map(({ PID }) => Number(PID));

test('lists the descendants as strings, in ascending order', async () => {
  const tree = nodeTree({ children: [{ count: 2, children: [{}] }] });
  const pids = (await tree.all('ready', 5)).filter((pid) => pid !== tree.pid);
  const rows = await childrenOf(psTree, tree.pid);
  const listed = pidsOf(rows.filter(({ COMMAND }) => COMMAND !== 'conhost.exe'));
  expect(listed).toEqual(pids.sort((a, b) => a - b));
  for (const value of rows.flatMap(Object.values)) expect(value).toBeTypeOf('string');
});

describe('answers as the original does', () => {
  linuxTest('for sleeping, stopped, threaded and dead processes', async () => {
    const { root } = await mixedTree();
    // The table has no priority, and under `nice` every state would show it.
    const theirs = (await childrenOf(original, root)).map((row) => ({
      ...row,
      STAT: row.STAT.replace(/[<N]/, ''),
      COMMAND: row.COMMAND.replace(' <defunct>', ''),
    }));
    expect(new Set(theirs.map(({ STAT }) => STAT[0]))).toEqual(new Set('STZ'));
    for (const pid of [root, String(root)]) {
      const answer = await callbackOf(psTree, pid);
      expect(JSON.stringify(answer)).toBe(JSON.stringify({ given: [null, theirs], atOnce: false }));
    }
  });

  linuxTest('for a name with a control character', async () => {
    const tree = actor(['[', 'name', 'a) \x1b[2Jb', 'say', 'ready', ']']);
    await tree.one('ready');
    const [[ours], [theirs]] = [
      await childrenOf(psTree, tree.pid),
      await childrenOf(original, tree.pid),
    ];
    // In the C locale ps writes a full stop instead.
    expect([ours.COMMAND, theirs.COMMAND.replace('.', '?')]).toEqual(['a) ?[2Jb', 'a) ?[2Jb']);
  });

  posixTest('for a missing or invalid PID', async () => {
    const { root } = await mixedTree();
    for (const pid of [NO_SUCH_PID, 2 ** 40, -1, null, 'abc', `${root}x`, `0${root}`, root + 0.5]) {
      expect(await callbackOf(psTree, pid)).toEqual(await callbackOf(original, pid));
    }
  });

  test('without a callback', () => {
    const error = new Error('childrenOfPid(pid, callback) expects callback');
    for (const call of [psTree, original]) expect(() => call(process.pid)).toThrow(error);
  });
});

testIf(!isWine, 'the System process, which Wine lacks')('everything descends from 0', async () => {
  const tree = nodeTree({});
  await tree.one('ready');
  const pids = pidsOf(await childrenOf(psTree, 0));
  // On Windows the line to the caller is broken by parents that have exited.
  expect(pids).toEqual(expect.arrayContaining(process.platform === 'win32' ? [4] : [1, tree.pid]));
});

posixTest('on macOS the name is under COMM too', async () => {
  const tree = actor('[ say ready ]');
  await tree.one('ready');
  pretendPlatform('darwin');
  expect(await childrenOf(psTree, tree.pid)).toMatchObject([{ COMMAND: 'actor', COMM: 'actor' }]);
});

describe('unlike the original', () => {
  namespaceTest('finds a child that is listed before its parent', async () => {
    const [top, middle, bottom] = await wrappedChain();
    expect(pidsOf(await childrenOf(original, top))).toEqual([middle]);
    expect(pidsOf(await childrenOf(psTree, top))).toEqual([bottom, middle]);
  });

  linuxTest('lists no ps of its own', async () => {
    const names = await scenario(async ({ require }) => {
      const list = (name) => require('node:util').promisify(require(name))(process.pid);
      const lists = [await list('proctable/ps-tree'), await list('ps-tree')];
      return lists.map((rows) => rows.map((row) => row.COMMAND));
    });
    expect(names).toEqual([[], ['ps']]);
  });
});
