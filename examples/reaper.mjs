// Kills the tree of any child of a process once it uses too much memory or grows too old.
// Usage: node examples/reaper.mjs PID [megabytes] [seconds]
import { setTimeout as pause } from 'node:timers/promises';
import { identify, snapshot, status, track } from 'proctable';

const [pid, megabytes = 512, seconds = 3600] = process.argv.slice(2).map(Number);
if (!pid) throw new Error('Usage: node examples/reaper.mjs PID [megabytes] [seconds]');
// Node would fire a longer timer at once.
if (!(seconds * 1000 < 2 ** 31)) throw new Error('The age must be at most 24 days');

/** Follows a job to its end, even if its first process exits and leaves others behind. */
async function supervise(job) {
  const msLeft = Math.ceil(job.startTime + seconds * 1000 - Date.now());
  const signal = AbortSignal.timeout(Math.max(msLeft, 0));
  // The limit counts the memory that forks share only once, and costs little while a job is idle.
  const limits = { footprintBytes: megabytes * 2 ** 20 };
  const tree = track(job, { limits, signal, graceMs: 2000 });
  const failure = await tree.wait().catch((error) => error);
  if (failure?.code === 'ERR_TREE_LIMIT') console.log(`reaped ${job.pid} for its memory`);
  else if (failure) throw failure;
  else if (signal.aborted) console.log(`reaped ${job.pid} for its age`);
}

const parent = identify(pid);
const supervised = new Set();
for (; parent && status(parent) === 'alive'; await pause(250)) {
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
