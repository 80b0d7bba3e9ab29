// Kills the tree of any child of a process once it uses too much memory or grows too old.
// Usage: node examples/reaper.mjs PID [megabytes] [seconds]
import { setTimeout as pause } from 'node:timers/promises';
import { identify, snapshot, status, track } from 'proctable';

const [pid, megabytes = 512, seconds = 3600] = process.argv.slice(2).map(Number);
if (!pid) throw new Error('Usage: node examples/reaper.mjs PID [megabytes] [seconds]');

/** Follows a job to its end, even if its first process exits and leaves others behind. */
async function supervise(job) {
  const tree = track(job, { graceMs: 2000 });
  try {
    for (let usage = tree.usage(); usage.processes > 0; usage = tree.usage()) {
      // The footprint counts the memory that forks share only once.
      const isTooLarge = (usage.footprintBytes ?? 0) > megabytes * 2 ** 20;
      if (isTooLarge || Date.now() - job.startTime > seconds * 1000) {
        await tree.kill();
        return console.log(`reaped ${job.pid} for its ${isTooLarge ? 'memory' : 'age'}`);
      }
      await pause(100);
    }
  } finally {
    tree.release();
  }
}

const parent = identify(pid);
const supervised = new Set();
for (; parent && status(parent) === 'alive'; await pause(100)) {
  for (const job of snapshot({ root: parent }).children(parent)) {
    // Run from a shell's prompt, the reaper is one of that shell's children.
    if (job.zombie || job.pid === process.pid || supervised.has(job.startToken)) continue;
    supervised.add(job.startToken);
    supervise(job).then(
      () => supervised.delete(job.startToken),
      (error) => console.error(error.message),
    );
  }
}
