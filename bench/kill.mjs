import { promisify } from 'node:util';
import treeKill from 'tree-kill';
import { killTree } from '../dist/index.mjs';
import { living, statOf, until } from '../test/support/kernel.mjs';
import { amongCrowd, startTree } from './crowd.mjs';
import { printRace, race, round } from './measure.mjs';

export async function run() {
  let pids = [];
  const before = async () => {
    await until(() => !pids.some(statOf), 'the last tree is gone');
    const tree = await startTree(100);
    pids = [tree.pid, ...tree.children];
    return tree.pid;
  };
  await amongCrowd(900, async () => {
    const root = await before();
    const began = performance.now();
    await killTree(root);
    const firstMs = performance.now() - began;
    const results = await race(
      {
        'killTree, with proof': { before, run: (pid) => killTree(pid) },
        'killTree, SIGKILL, with proof': {
          before,
          run: (pid) => killTree(pid, { killSignal: 'SIGKILL' }),
        },
        'tree-kill, signals only': { before, run: promisify(treeKill) },
      },
      // About as long as one call of tree-kill, so that all meet the same spells of noise.
      { rounds: 7, msPerRound: 2000 },
    );
    await until(() => living(pids).length === 0);
    printRace('Killing a tree of 100 among 1,000', results);
    console.log(
      `  The first killTree, which loads and compiles the code, took ${round(firstMs)} ms.`,
    );
  });
}
