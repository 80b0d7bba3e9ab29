// Has the dependent library stop a tree, and prints which of its processes the kernel has running.
const { readFileSync } = require('node:fs');
const { once } = require('node:events');
const { start, home } = require('job-runner');

function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'latin1'));
  } catch (error) {
    if (error.code !== 'ENOENT') throw error;
    return false;
  }
}

(async () => {
  const job = start(process.env.FIXTURE_NODE, ['tree.cjs']);
  const pids = [job.pid, Number(await once(job.stdout, 'data'))];
  const before = pids.map(isRunning);
  await job.stop();
  console.log(JSON.stringify({ before, after: pids.map(isRunning), home }));
})();
