// Prints the CPU and memory of a process's whole tree, until the last of it has exited.
// Usage: node examples/monitor.mjs PID [milliseconds]
import { watch } from 'proctable';

const [root, intervalMs = 1000] = process.argv.slice(2).map(Number);
if (!root) throw new Error('Usage: node examples/monitor.mjs PID [milliseconds]');

for await (const { table } of watch({ root, intervalMs, include: ['cpuTimeMs', 'rssBytes'] })) {
  const live = table.rows.filter((row) => !row.zombie);
  if (live.length === 0) break;
  const cpu = live.reduce((sum, row) => sum + (row.cpuPercent ?? 0), 0);
  const megabytes = live.reduce((sum, row) => sum + (row.rssBytes ?? 0), 0) / 2 ** 20;
  console.log(
    `processes ${live.length}  cpu ${cpu.toFixed(0)}%  memory ${megabytes.toFixed(1)} MB`,
  );
}
