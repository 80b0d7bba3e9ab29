// A sampler with `maxAgeMs`, as more of the machine's processes run between its samples.
import { setTimeout as pause } from 'node:timers/promises';
import { createSampler } from '../dist/index.mjs';
import { actor } from '../test/support/fixtures.mjs';
import { tightLoop } from './baselines.mjs';
import { amongCrowd } from './crowd.mjs';
import { median, round } from './measure.mjs';

const SIZE = 1000;
const MOST_ACTIVE = SIZE / 4;
const include = ['name', 'cpuTimeMs', 'rssBytes'];

/**
 * The median wall time and mean CPU time of `read`, called every `intervalMs` for two of the
 * sampler's maximum ages: how often it is called decides how many rows expire at each call.
 */
async function measure(read, wake, intervalMs) {
  const times = [];
  let cpuMs = 0;
  for (const endAt = performance.now() + 2000; performance.now() < endAt; ) {
    wake();
    await pause(intervalMs);
    const [cpu, began] = [process.cpuUsage(), performance.now()];
    read();
    times.push(performance.now() - began);
    const { user, system } = process.cpuUsage(cpu);
    cpuMs += (user + system) / 1000;
  }
  return { ms: median(times), cpuMs: cpuMs / times.length };
}

async function measureSampler(options, wake, intervalMs) {
  const sampler = createSampler({ include, maxHandles: SIZE * 1.1, ...options });
  for (let warmUp = 0; warmUp < 50; warmUp++) sampler.snapshot();
  const result = await measure(() => sampler.snapshot(), wake, intervalMs);
  sampler.close();
  return result;
}

export async function run() {
  const env = { ...process.env, ACTOR_SECONDS: '900' };
  const workers = actor(`record ${MOST_ACTIVE}*[ say ready ]`, { env });
  const pids = await workers.all('ready', MOST_ACTIVE);
  const line = (name, ...cells) =>
    console.log(`  ${name.padEnd(44)}${cells.map((cell) => cell.padStart(10)).join('')}`);

  await amongCrowd(SIZE, async () => {
    for (let warmUp = 0; warmUp < 20; warmUp++) tightLoop();
    for (const intervalMs of [10, 100]) {
      console.log(`\nName, CPU and memory of ${round(SIZE)} processes, every ${intervalMs} ms`);
      line('', 'wall ms', 'CPU ms', 'less CPU');
      const loop = await measure(tightLoop, () => {}, intervalMs);
      const print = (name, { ms, cpuMs }) =>
        line(name, round(ms), round(cpuMs), `${round(loop.cpuMs / cpuMs)}x`);
      print('tight JS loop', loop);
      print('exact sampler', await measureSampler({}, () => {}, intervalMs));
      for (const percent of [0, 5, 25]) {
        const active = pids.slice(0, (SIZE * percent) / 100);
        const wake = () => {
          for (const pid of active) process.kill(pid, 'SIGUSR2');
        };
        const result = await measureSampler({ maxAgeMs: 1000 }, wake, intervalMs);
        print(`maxAgeMs: 1000, ${percent}% active`, result);
      }
    }
  });
  workers.stop();
}
