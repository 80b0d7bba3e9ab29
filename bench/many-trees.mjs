// Many trees in one program: killed at once, followed while idle, and killed on exit.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as pause } from 'node:timers/promises';
import { spawnTree, track } from '../dist/index.mjs';
import { ACTOR, actor, listenTo } from '../test/support/fixtures.mjs';
import { allStats, until } from '../test/support/kernel.mjs';
import { median, round } from './measure.mjs';

const RUNS = 5;
const PLAIN = 'a plain group signal';
const WORDS = 'reap 2*[ say ready ] say ready';
const env = { ...process.env, ACTOR_SECONDS: '300' };
const options = { detached: true, env, stdio: ['ignore', 'pipe', 'ignore'] };

/** Returns a function that gives the wall and CPU time since this call, in ms. */
function stopwatch() {
  const [began, cpuBefore] = [performance.now(), process.cpuUsage()];
  return () => {
    const { user, system } = process.cpuUsage(cpuBefore);
    return { ms: performance.now() - began, cpuMs: (user + system) / 1000 };
  };
}

async function startChildren(count) {
  const fixtures = Array.from({ length: count }, () => actor(WORDS, options));
  await Promise.all(fixtures.map((it) => it.all('ready', 3)));
  return fixtures.map(({ child }) => child);
}

const OWNERS = {
  // What Node itself spends on so many children that end at once.
  [PLAIN]: async (count) =>
    (await startChildren(count)).map((child) => ({
      kill: () => process.kill(-child.pid) && once(child, 'close'),
    })),
  track: async (count) => (await startChildren(count)).map((child) => track(child)),
  async spawnTree(count) {
    const trees = Array.from({ length: count }, () => spawnTree(ACTOR, WORDS.split(' '), options));
    await Promise.all(trees.map(({ child }) => listenTo(child).all('ready', 3)));
    return trees;
  },
};

async function killAtOnce(own, count) {
  const before = allStats().length;
  const trees = await own(count);
  const elapsed = stopwatch();
  const kills = Promise.all(trees.map((tree) => tree.kill()));
  const callsMs = elapsed().ms;
  let [tickedAt, stallMs] = [performance.now(), 0];
  const tick = () => {
    stallMs = Math.max(stallMs, performance.now() - tickedAt);
    tickedAt = performance.now();
  };
  const timer = setInterval(tick, 1);
  await kills;
  const result = elapsed();
  tick();
  clearInterval(timer);
  await until(() => allStats().length <= before);
  return { ...result, callsMs, stallMs };
}

/** The owners take turns, so that a busy machine slows all alike. Gives each one's medians. */
async function compare(count) {
  const runs = Object.fromEntries(Object.keys(OWNERS).map((name) => [name, []]));
  for (let turn = 0; turn < RUNS; turn++) {
    for (const [name, own] of Object.entries(OWNERS)) runs[name].push(await killAtOnce(own, count));
  }
  return (name, key) => median(runs[name].map((it) => it[key]));
}

async function killMany() {
  console.log(`\nTrees of 3 killed at once (medians of ${RUNS})`);
  for (const own of Object.values(OWNERS)) await killAtOnce(own, 200);
  const [few, many] = [await compare(50), await compare(500)];
  for (const name of Object.keys(OWNERS)) {
    for (const [count, of] of Object.entries({ 50: few, 500: many })) {
      const ms = (key) => `${round(of(name, key))} ms`;
      console.log(
        `  ${name}, ${count}: ${ms('ms')} wall, ${ms('cpuMs')} CPU; the calls ${ms('callsMs')}; ` +
          `the longest stall after them ${ms('stallMs')}`,
      );
    }
    console.log(
      `  ${name}: 500 take ${round(many(name, 'cpuMs') / few(name, 'cpuMs'))}x the CPU of 50`,
    );
    if (name === PLAIN) continue;
    const multiple = (many(name, 'stallMs') / many(PLAIN, 'stallMs')).toFixed(2);
    console.log(
      `  ${name}: the stall for 500 is ${multiple}x the plain signal's (target: at most 1.5)`,
    );
  }
}

async function followIdle() {
  console.log('\nIdle tracked trees of 3, while a stranger forks ten times a second');
  for (const count of [50, 500]) {
    const children = await startChildren(count);
    const starting = stopwatch();
    const trees = children.map((child) => track(child));
    const start = starting();
    const stranger = actor('spawner 100 100000');
    await pause(3000); // until the polls have spread out
    const idling = stopwatch();
    await pause(5000);
    const { ms, cpuMs } = idling();
    console.log(
      `  ${count}: ${round(start.ms)} ms wall and ${round(start.cpuMs)} ms CPU to start, ` +
        `then ${round((100 * cpuMs) / ms)}% of a core`,
    );
    stranger.stop();
    await Promise.all(trees.map((tree) => tree.kill()));
  }
}

async function killOnExit() {
  const program = `
    import { track } from '${new URL('../dist/index.mjs', import.meta.url)}';
    import { actor } from '${new URL('../test/support/fixtures.mjs', import.meta.url)}';
    const trees = Array.from({ length: 20 }, () => actor('ignore-term say ready'));
    for (const tree of trees) await tree.one('ready');
    for (const { child } of trees) track(child, { killOnExit: true });
    const [began, cpuBefore] = [performance.now(), process.cpuUsage()];
    process.on('exit', () => {
      const { user, system } = process.cpuUsage(cpuBefore);
      console.log(JSON.stringify([performance.now() - began, (user + system) / 1000]));
    });
    process.exit();`;
  const owner = spawn(process.execPath, ['--input-type=module', '-e', program]);
  const [ms, cpuMs] = JSON.parse(await once(owner.stdout, 'data'));
  console.log(
    `\n20 stubborn trees with killOnExit and a grace of 500 ms: ${round(ms)} ms wall, ${round(cpuMs)} ms CPU`,
  );
}

export async function run() {
  await killMany();
  await followIdle();
  await killOnExit();
}
