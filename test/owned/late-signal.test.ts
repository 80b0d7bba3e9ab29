import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect } from 'vitest';
import { ACTOR, listenTo } from '../support/fixtures.mjs';
import { linuxTest } from '../support/needs.js';

linuxTest(
  'with killOnSignal the owner dies of a signal even if its tree dies of it first',
  async () => {
    // The owner is busy until its keeper has gone, so it then has both pieces of news at once.
    // Any thread may take the signal, and then wait for a core, so it waits for those too.
    const program = `
    const { identify, spawnTree, status } = require(${JSON.stringify(`${import.meta.dirname}/../..`)});
    const tree = spawnTree(process.argv[1], ['say', 'command'], { killOnSignal: true, stdio: 'inherit' });
    const keeper = identify(tree.child).ppid;
    const { readdirSync, readFileSync } = require('node:fs');
    const isOtherAwake = (id) =>
      id != process.pid && !readFileSync('/proc/self/task/' + id + '/stat', 'latin1').includes(') S ');
    process.stdin.once('data', () => {
      process.stdin.destroy();
      process.kill(0, 'SIGTERM');
      while (status(keeper) === 'alive');
      while (readdirSync('/proc/self/task').some(isOtherAwake));
      tree.members();
    });`;
    const owner = listenTo(spawn(process.execPath, ['-e', program, ACTOR], { detached: true }));
    await owner.one('command');
    const exited = once(owner.child, 'exit');
    owner.child.stdin.write('go');
    expect(await exited).toEqual([null, 'SIGTERM']);
  },
);
