// Prints the CPU and memory of a process's whole tree, until the last of it has exited.
// Usage: node examples/monitor.mjs PID [milliseconds]
import { setTimeout as pause } from 'node:timers/promises';
import { track } from 'proctable';

const [root, intervalMs = 1000] = process.argv.slice(2).map(Number);
if (!root) throw new Error('Usage: node examples/monitor.mjs PID [milliseconds]');

// usage() counts the members that came and went between two looks, and shared memory only once.
const tree = track(root);
const look = () => ({ ...tree.usage(), at: performance.now() });

for (let before = look(); ; ) {
  await pause(intervalMs);
  const now = look();
  if (now.processes === 0) break;
  // Null means that the system withholds it, as it does for another user's processes.
  const cpu =
    now.cpuTimeMs === null || before.cpuTimeMs === null
      ? '?'
      : ((100 * (now.cpuTimeMs - before.cpuTimeMs)) / (now.at - before.at)).toFixed(0);
  const megabytes = now.footprintBytes === null ? '?' : (now.footprintBytes / 2 ** 20).toFixed(1);
  console.log(`processes ${now.processes}  cpu ${cpu}%  memory ${megabytes} MB`);
  before = now;
}
tree.release();
