import { setTimeout as pause } from 'node:timers/promises';
import { waitForExit } from '../dist/index.mjs';
import { actor } from '../test/support/fixtures.mjs';
import { startTree } from './crowd.mjs';
import { median, round } from './measure.mjs';

const IDLE_MS = 2000;
const EXITS = 101;

async function idleCpuMs() {
  globalThis.gc();
  await pause(500);
  const before = process.cpuUsage();
  await pause(IDLE_MS);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

async function timeExit(pid, exited) {
  await pause(2);
  const began = performance.now();
  process.kill(pid, 'SIGKILL');
  await exited;
  return performance.now() - began;
}

export async function run() {
  const tree = await startTree(1001);
  const baseline = await idleCpuMs();
  const all = waitForExit(tree.children);
  const waiting = await idleCpuMs();

  const [ours, nodes] = [[], []];
  for (const pid of tree.children.slice(0, EXITS)) {
    ours.push(await timeExit(pid, waitForExit(pid)));
    const child = actor('say ready');
    nodes.push(await timeExit(await child.one('ready'), child.exited));
    child.stop();
  }
  tree.stop();
  await all;

  console.log(`\nwaitForExit on 1,000 processes that are not its children
  CPU in ${IDLE_MS} ms of waiting: ${round(waiting)} ms (an idle Node: ${round(baseline)} ms)
  from SIGKILL to resolved: ${round(median(ours))} ms (Node's 'exit' for a child: ${round(median(nodes))} ms)`);
}
