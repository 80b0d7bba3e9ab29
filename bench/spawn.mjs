// What spawnTree costs, beside child_process.spawn.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { identify, spawnTree } from '../dist/index.mjs';
import { median } from './measure.mjs';

const WARM_UPS = 50;
const ROUNDS = 400;
const IDLE_MS = 2000;

const starters = {
  'child_process.spawn': (options) => spawn('true', options),
  spawnTree: (options) => spawnTree('true', options).child,
};

function print(label, figure, target = '') {
  console.log(`  ${label.padEnd(34)}${figure.padStart(10)}  ${target}`.trimEnd());
}

/** The two take turns, so that a busy machine slows both alike. */
async function timeTrue(stdio) {
  const times = Object.fromEntries(Object.keys(starters).map((name) => [name, []]));
  for (let round = -WARM_UPS; round < ROUNDS; round++) {
    for (const [name, start] of Object.entries(starters)) {
      const began = performance.now();
      const [code] = await once(start({ stdio }), 'close');
      if (code !== 0) throw new Error(`${name}: true exited with ${code}`);
      if (round >= 0) times[name].push(performance.now() - began);
      await pause(1); // so that a keeper's exit is not charged to the next spawn
    }
  }
  console.log(`\nRunning true until 'close', stdio '${stdio}' (median of ${ROUNDS})`);
  const [plain, kept] = Object.values(times).map(median);
  print('child_process.spawn', `${plain.toFixed(2)} ms`);
  print('spawnTree', `${kept.toFixed(2)} ms`);
  print('ratio', (kept / plain).toFixed(2), 'target: at most 2');
}

function statusOf(pid, field) {
  const status = readFileSync(`/proc/${pid}/status`, 'latin1');
  return Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(status)[1]);
}

/** Finer than CPU time, which counts in ticks: a process that never wakes uses none. */
function wakeUpsOf(pid) {
  return statusOf(pid, 'voluntary_ctxt_switches') + statusOf(pid, 'nonvoluntary_ctxt_switches');
}

async function measureIdle() {
  const tree = spawnTree('sleep', ['60'], { stdio: 'ignore' });
  const waiting = tree.wait();
  const keeper = identify(tree.child).ppid;
  await pause(100);
  const before = wakeUpsOf(keeper);
  await pause(IDLE_MS);
  console.log('\nAn idle keeper');
  const megabytes = (field) => `${(statusOf(keeper, field) / 1024).toFixed(2)} MB`;
  print('resident', megabytes('VmRSS'), 'target: under 2 MB');
  print('of which its own', megabytes('RssAnon'));
  print(`wake-ups in ${IDLE_MS} ms`, `${wakeUpsOf(keeper) - before}`, 'target: 0');
  await tree.kill();
  await waiting;
}

export async function run() {
  await timeTrue('pipe');
  await timeTrue('ignore');
  await measureIdle();
}
