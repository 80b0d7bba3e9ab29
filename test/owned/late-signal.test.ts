import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect } from 'vitest';
import { ACTOR, listenTo } from '../support/fixtures.mjs';
import { linuxTest } from '../support/needs.js';

linuxTest(
  'with killOnSignal the owner dies of a signal even if its tree dies of it first',
  async () => {
    // The owner is busy until its keeper has gone, so it then has both pieces of news at once.
    const program = `
    const { identify, spawnTree, status } = require(${JSON.stringify(`${import.meta.dirname}/../..`)});
    const tree = spawnTree(process.argv[1], ['say', 'command'], { killOnSignal: true, stdio: 'inherit' });
    const keeper = identify(tree.child).ppid;
    process.stdin.once('data', () => {
      process.stdin.destroy();
      process.kill(0, 'SIGTERM');
      while (status(keeper) === 'alive');
      tree.members();
    });`;
    const owner = listenTo(spawn(process.execPath, ['-e', program, ACTOR], { detached: true }));
    await owner.one('command');
    const exited = once(owner.child, 'exit');
    owner.child.stdin.write('go');
    expect(await exited).toEqual([null, 'SIGTERM']);
  },
);
