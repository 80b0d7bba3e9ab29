import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { nodeTree } from '../support/fixtures.mjs';
import { namespaceTest, posixTest } from '../support/needs.js';
import { scenario } from '../support/scenario.js';
import { callbackOf, mixedTree, NO_SUCH_PID, require, wrappedChain } from './support.js';

const ours = require('proctable/pstree.remy');

describe.each(['pstree.remy', 'proctable/pstree.remy'])('%s', (name) => {
  posixTest('calls back later, with no descendants for what is no process', async () => {
    for (const pid of [NO_SUCH_PID, -1]) {
      expect(await callbackOf(require(name), pid)).toMatchObject({
        given: [null, []],
        atOnce: false,
      });
    }
  });

  posixTest('lets nodemon name its signals', () => expect(require(name).hasPS).toBe(true));
});

posixTest('lists the same PIDs as the original, in the same order', async () => {
  const { root, pids } = await mixedTree();
  const theirs = await promisify(require('pstree.remy'))(root);
  expect(theirs).toHaveLength(pids.length - 1);
  for (const pid of [root, String(root)]) expect(await promisify(ours)(pid)).toEqual(theirs);
});

describe('unlike the original', () => {
  namespaceTest('finds a descendant whose PID is lower than its parent', async () => {
    const [top, middle, bottom] = await wrappedChain();
    expect(await promisify(ours)(top)).toEqual([bottom, middle]);
    expect(await promisify(require('pstree.remy'))(top)).toEqual([middle]);
  });

  test('has no NaN among the descendants of what is not a number', async () => {
    for (const pid of ['abc', undefined]) expect(await promisify(ours)(pid)).toEqual([]);
  });

  test('needs no ps', async () => {
    const tree = nodeTree({ children: [{ label: 'child' }] });
    const child = await tree.one('child');
    const pids = await scenario(
      ({ require, input }) =>
        require('node:util').promisify(require('proctable/pstree.remy'))(input),
      { input: tree.pid, env: { PATH: '' } },
    );
    expect(pids).toContain(child);
  });
});
