// What spawnTree and contain cost, beside child_process.spawn, and what limits cost.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { contain, identify, spawnTree } from '../dist/index.mjs';
import { median } from './measure.mjs';

const WARM_UPS = 50;
const ROUNDS = 400;
const IDLE_MS = 2000;
const LIMITED_TREES = 100;
const POLLING_MS = 5000;

const starters = {
  'child_process.spawn': (options) => spawn('true', options),
  spawnTree: (options) => spawnTree('true', options).child,
  contain(options) {
    const { command, args } = contain('true');
    return spawn(command, args, options);
  },
};

function print(label, figure, target = '') {
  console.log(`  ${label.padEnd(34)}${figure.padStart(10)}  ${target}`.trimEnd());
}

/** They take turns, so that a busy machine slows all alike. */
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
  const [plain, kept, contained] = Object.values(times).map(median);
  print('child_process.spawn', `${plain.toFixed(2)} ms`);
  print('spawnTree', `${kept.toFixed(2)} ms`);
  print('  ratio', (kept / plain).toFixed(2), 'target: at most 2');
  print('contain', `${contained.toFixed(2)} ms`);
  print('  ratio', (contained / plain).toFixed(2), 'target: at most 2.5');
}

function statusOf(pid, field, file = 'status') {
  const status = readFileSync(`/proc/${pid}/${file}`, 'latin1');
  return Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(status)[1]);
}

/** Finer than CPU time, which counts in ticks: a process that never wakes uses none. */
function wakeUpsOf(pid) {
  return statusOf(pid, 'voluntary_ctxt_switches') + statusOf(pid, 'nonvoluntary_ctxt_switches');
}

/** `helpers` are the PIDs of the processes that the tree costs. */
async function measureIdle(title, tree, helpers, mostMb) {
  const total = (read) => helpers.reduce((sum, pid) => sum + read(pid), 0);
  const waiting = tree.wait();
  await pause(100);
  const before = total(wakeUpsOf);
  await pause(IDLE_MS);
  console.log(`\n${title}`);
  const megabytes = (...where) =>
    `${(total((pid) => statusOf(pid, ...where)) / 1024).toFixed(2)} MB`;
  print('resident', megabytes('VmRSS'), `target: under ${mostMb} MB`);
  print('with shared pages divided (PSS)', megabytes('Pss', 'smaps_rollup'));
  print('of which its own', megabytes('RssAnon'));
  print(`wake-ups in ${IDLE_MS} ms`, `${total(wakeUpsOf) - before}`, 'target: 0');
  await tree.kill();
  await waiting;
}

async function measureLimits() {
  const limits = { footprintBytes: 2 ** 30, cpuTimeMs: 60_000, processes: 50 };
  const script = 'for i in 1 2 3 4; do sleep 60 & done; echo ready; wait';
  const trees = Array.from({ length: LIMITED_TREES }, () =>
    spawnTree('sh', ['-c', script], { limits, stdio: ['ignore', 'pipe', 'ignore'] }),
  );
  await Promise.all(trees.map(({ child }) => once(child.stdout, 'data')));
  await pause(IDLE_MS); // a young tree is polled more often
  const [beganAt, before] = [performance.now(), process.cpuUsage()];
  await pause(POLLING_MS);
  const { user, system } = process.cpuUsage(before);
  const percent = (user + system) / 10 / (performance.now() - beganAt);
  console.log(`\nAll three limits on ${LIMITED_TREES} trees of 5`);
  print('share of a core', `${percent.toFixed(1)}%`, 'target: under 5%');
  await Promise.all(trees.map((tree) => tree.kill()));
}

export async function run() {
  await timeTrue('pipe');
  await timeTrue('ignore');

  const spawned = spawnTree('sleep', ['60'], { stdio: 'ignore' });
  await measureIdle('An idle keeper', spawned, [identify(spawned.child).ppid], 2);
  const contained = contain('sleep', ['60']);
  const standIn = spawn(contained.command, contained.args, { stdio: 'ignore' });
  contained.attach(standIn);
  await measureIdle(
    'An idle stand-in and its keeper',
    contained,
    [standIn.pid, contained.root.ppid],
    3,
  );

  await measureLimits();
}
