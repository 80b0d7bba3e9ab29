import { promisify } from 'node:util';
import treeKill from 'tree-kill';
import { killTree, spawnTree } from '../dist/index.mjs';
import { ACTOR, listenTo } from '../test/support/fixtures.mjs';
import { statOf, until } from '../test/support/kernel.mjs';
import { amongCrowd, startTree } from './crowd.mjs';
import { printRace, race } from './measure.mjs';

/** Makes a `before` that starts a tree once the last one has been reaped. */
function afresh(start) {
  let pids = [];
  return async () => {
    await until(() => !pids.some(statOf), 'the last tree is gone');
    const tree = await start();
    pids = [tree.pid, ...tree.children];
    return tree;
  };
}

async function startOwned(options) {
  const owned = spawnTree(ACTOR, 'reap 2*[ say child ] say root'.split(' '), options);
  const tree = listenTo(owned.child);
  await tree.one('root');
  return { owned, pid: tree.pid, children: await tree.all('child', 2) };
}

async function killThree() {
  const contenders = {};
  for (const detached of [false, true]) {
    const suffix = detached ? ', detached' : '';
    contenders[`killTree(pid)${suffix}`] = {
      before: afresh(() => startTree(3, { detached })),
      run: ({ pid }) => killTree(pid),
    };
    contenders[`killTree(child)${suffix}`] = {
      before: afresh(() => startTree(3, { detached })),
      run: ({ child }) => killTree(child),
    };
    contenders[`spawnTree's kill${suffix}`] = {
      before: afresh(() => startOwned({ detached })),
      run: ({ owned }) => owned.kill(),
    };
  }
  // So that the first table is not the only one to pay for compiling.
  await race(contenders, { rounds: 4, msPerRound: 100 });
  for (const size of [100, 1000, 10_000]) {
    await amongCrowd(size, async () => {
      const results = await race(contenders, { rounds: 7, msPerRound: 100 });
      printRace(`Killing a tree of 3 among ${size.toLocaleString('en-US')}`, results);
    });
  }
}

async function killHundred() {
  const before = afresh(() => startTree(100));
  await amongCrowd(900, async () => {
    const results = await race(
      {
        'killTree, with proof': { before, run: ({ pid }) => killTree(pid) },
        'killTree, SIGKILL, with proof': {
          before,
          run: ({ pid }) => killTree(pid, { killSignal: 'SIGKILL' }),
        },
        'tree-kill, signals only': { before, run: ({ pid }) => promisify(treeKill)(pid) },
      },
      // About as long as one call of tree-kill, so that all meet the same spells of noise.
      { rounds: 7, msPerRound: 2000 },
    );
    printRace('Killing a tree of 100 among 1,000', results);
  });
}

export async function run() {
  await killThree();
  await killHundred();
}
