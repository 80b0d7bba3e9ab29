// Many trees in one program: killed at once, followed while idle, and killed on exit.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as pause } from 'node:timers/promises';
import { spawnTree, track } from '../dist/index.mjs';
import { ACTOR, actor, listenTo } from '../test/support/fixtures.mjs';
import { allStats, until } from '../test/support/kernel.mjs';
import { median, round } from './measure.mjs';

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
  'a plain group signal': async (count) =>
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

async function killMany() {
  console.log('\nTrees of 3 killed at once (medians of 3)');
  for (const [name, own] of Object.entries(OWNERS)) {
    await killAtOnce(own, 200);
    const cpu = [];
    for (const count of [50, 500]) {
      const runs = [];
      while (runs.length < 3) runs.push(await killAtOnce(own, count));
      const of = (key) => median(runs.map((it) => it[key]));
      cpu.push(of('cpuMs'));
      console.log(
        `  ${name}, ${count}: ${round(of('ms'))} ms wall, ${round(of('cpuMs'))} ms CPU; the calls ` +
          `${round(of('callsMs'))} ms; the longest stall after them ${round(of('stallMs'))} ms`,
      );
    }
    console.log(`  ${name}: 500 take ${round(cpu[1] / cpu[0])}x the CPU of 50`);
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
