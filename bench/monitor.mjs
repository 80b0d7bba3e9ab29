import { setTimeout as pause } from 'node:timers/promises';
import pidtree from 'pidtree';
import pidusage from 'pidusage';
import psList from 'ps-list';
import { createSampler, snapshot, snapshotAsync, watch } from '../dist/index.mjs';
import { openDescriptors, statOf, until } from '../test/support/kernel.mjs';
import { tightLoop } from './baselines.mjs';
import { amongCrowd, startBirths, startTree } from './crowd.mjs';
import { median, printRace, race, round } from './measure.mjs';

const MANY_COLUMNS = [
  'state',
  'uid',
  'threads',
  'cpuTimeMs',
  'rssBytes',
  'tpgid',
  'argv',
  'exe',
  'cwd',
];

/** Returns a function that ends `count` processes and starts as many others. */
function churner(count) {
  let tree;
  const churn = async () => {
    const old = tree ? [tree.pid, ...tree.children] : [];
    tree?.stop();
    await until(() => !old.some(statOf));
    tree = await startTree(count);
  };
  return Object.assign(churn, { stop: () => tree.stop() });
}

async function raceSampler(size) {
  const sampler = createSampler({ maxHandles: size * 1.1 });
  const named = createSampler({
    include: ['name', 'cpuTimeMs', 'rssBytes'],
    maxHandles: size * 1.1,
  });
  const churn = churner(size / 100);
  const warm = await race({
    'sampler.snapshot()': () => sampler.snapshot(),
    '  with 1% churn between samples': { before: churn, run: () => sampler.snapshot() },
    'snapshot()': () => snapshot(),
    'tight JS loop': tightLoop,
  });
  sampler.close();
  churn.stop();
  const columns = await race({ 'sampler with name, CPU and memory': () => named.snapshot() });
  named.close();
  printRace(`A warm sampler, ${round(size)} processes`, { ...warm, ...columns });
}

// From its second call on, pidusage keeps each `stat` open, as a sampler does.
async function raceUsage(pids) {
  const options = { pids, include: ['cpuTimeMs', 'rssBytes'] };
  const sampler = createSampler(options);
  printRace(
    'CPU and memory of 100 PIDs',
    await race({
      'createSampler({ pids, include })': () => sampler.snapshot(),
      'snapshot({ pids, include })': () => snapshot(options),
      pidusage: () => pidusage([...pids]),
    }),
  );
  sampler.close();
  pidusage.clear();
}

/** The time for which `read` keeps the event loop from everything else: at once, and in all. */
async function timeHeld(read) {
  const { eventLoopUtilization } = performance;
  let [longest, last] = [0, performance.now()];
  const tick = () => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  };
  const timer = setInterval(tick, 1);
  await read();
  tick();
  clearInterval(timer);
  const before = eventLoopUtilization();
  await read();
  return { longest, total: eventLoopUtilization(before).active };
}

async function reportAsync() {
  const { sync } = await race({ sync: () => snapshot() });
  const samples = [];
  while (samples.length < 21) samples.push(await timeHeld(snapshotAsync));
  console.log(`\nsnapshotAsync() of 10,000, where snapshot() takes ${round(sync.ms)} ms`);
  for (const [key, label] of Object.entries({
    longest: 'at most between ticks of a 1 ms timer',
    total: 'in all',
  })) {
    const ms = median(samples.map((sample) => sample[key]));
    console.log(
      `  holds the event loop ${round(ms)} ms ${label} (${round((100 * ms) / sync.ms)}%)`,
    );
  }
}

const WATCH = { intervalMs: 10, maxAgeMs: 5000 };

/** The whole program's mean CPU time for each of `turns`, over so many milliseconds. */
async function cpuMsPerTurn(turns, forMs) {
  const before = process.cpuUsage();
  let count = 0;
  for (const endAt = performance.now() + forMs; performance.now() < endAt; count++) {
    await turns.next();
  }
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000 / count;
}

/** Both figures include the timer and the collector. Returns the watch's. */
async function raceWatch(size) {
  const births = await startBirths(20);
  const updates = watch(WATCH);
  // Until the crowd is older than the maximum age, its rows expire more often.
  await cpuMsPerTurn(updates, 2 * WATCH.maxAgeMs);
  const cpuMs = await cpuMsPerTurn(updates, 2 * WATCH.maxAgeMs);
  const handles = openDescriptors().filter((link) => link.includes('pidfd')).length;
  await updates.return();
  const loop = { next: () => pause(WATCH.intervalMs).then(tightLoop) };
  await cpuMsPerTurn(loop, 1000);
  const loopMs = await cpuMsPerTurn(loop, 3000);
  births.stop();
  const cells = [size, handles, cpuMs, loopMs].map(round);
  printWatchLine(...cells, `${round(loopMs / cpuMs)}x`);
  return cpuMs;
}

function printWatchLine(...cells) {
  console.log(cells.map((cell) => cell.padStart(12)).join(''));
}

async function reportWatch() {
  console.log(
    '\nCPU ms an update of watch({ intervalMs: 10, maxAgeMs: 5000 }), 50 births a second',
  );
  printWatchLine('processes', 'handles', 'watch', 'JS loop', 'less CPU');
  const costs = [];
  for (const size of [450, 4500, 10_000]) {
    await amongCrowd(size, async () => costs.push(await raceWatch(size)));
  }
  console.log(`  Among 4,500 it costs ${round(costs[1] / costs[0])} times what it does among 450`);
}

export async function run() {
  await reportWatch();

  await amongCrowd(1000, async (crowd) => {
    await raceSampler(1000);
    await raceUsage(crowd.children.slice(0, 100));
    printRace(
      'Nine columns, argv, exe and cwd among them, 1,000 processes',
      await race({
        'snapshot({ include })': () => snapshot({ include: MANY_COLUMNS }),
        'ps-list': () => psList(),
      }),
    );
  });

  await amongCrowd(10_000, async () => {
    await raceSampler(10_000);
    const tree = await startTree(11);
    printRace(
      'A tree of 11 among 10,000',
      await race({
        'snapshot({ root })': () => snapshot({ root: tree.pid }),
        pidtree: () => pidtree(tree.pid),
      }),
    );
    tree.stop();
    await reportAsync();
  });
}
