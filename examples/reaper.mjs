// Kills the tree of any child of a process once it uses too much memory or grows too old.
// Usage: node examples/reaper.mjs PID [megabytes] [seconds]
import { killTree, watch } from 'proctable';

const [pid, megabytes = 512, seconds = 3600] = process.argv.slice(2).map(Number);
if (!pid) throw new Error('Usage: node examples/reaper.mjs PID [megabytes] [seconds]');

const dying = new Set();

for await (const { table } of watch({ root: pid, include: ['rssBytes'], intervalMs: 100 })) {
  if (table.get(pid)?.zombie !== false) break;

  for (const job of table.children(pid)) {
    // Run from a shell's prompt, the reaper is one of that shell's children.
    if (job.zombie || job.pid === process.pid || dying.has(job.startToken)) continue;
    const bytes = [job, ...table.descendants(job)].reduce(
      (sum, row) => sum + (row.rssBytes ?? 0),
      0,
    );
    const isTooLarge = bytes > megabytes * 2 ** 20;
    const isTooOld = table.takenAt - job.startTime > seconds * 1000;
    if (!isTooLarge && !isTooOld) continue;

    // The row carries its token, so the kill cannot hit a later holder of the PID.
    dying.add(job.startToken);
    killTree(job, { graceMs: 2000 })
      .then(() => console.log(`reaped ${job.pid} for its ${isTooLarge ? 'memory' : 'age'}`))
      .catch((error) => console.error(error.message))
      .finally(() => dying.delete(job.startToken));
  }
}
