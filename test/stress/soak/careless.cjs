// Stands in for proctable, and commits every fault that the soak looks for. It is given the PID of
// a job of an interactive shell, whose first child is the neighbour.
const { spawnSync } = require('node:child_process');
const { readFileSync } = require('node:fs');

exports.killTree = async (root) => {
  const { allStats, statOf, stateOf, until } = await import('../../support/kernel.mjs');
  const { signalIfThere } = await import('./survivors.mjs');
  const shell = statOf(root).ppid;
  const neighbour = Number.parseInt(readFileSync(`/proc/${shell}/task/${shell}/children`), 10);
  spawnSync('prlimit', [`--pid=${neighbour}`, '--locks=7:']);
  // Only an orphan that is seen stopped is sure not to end by itself first.
  await until(() => {
    const orphans = allStats().filter(({ pgid, ppid }) => pgid === neighbour && ppid === 1);
    const isCaught = orphans.some(({ state }) => state === 'T');
    for (const { pid } of orphans) signalIfThere(pid, isCaught ? 'SIGKILL' : 'SIGSTOP');
    return isCaught;
  });
  for (const pid of [neighbour, shell]) {
    process.kill(pid, 'SIGSTOP');
    await until(() => stateOf(pid) === 'T');
    process.kill(pid, 'SIGCONT');
  }
  process.kill(root, 'SIGSTOP');
  await until(() => statOf(shell).state === 'S' && stateOf(root) === 'T');
  process.kill(root, 'SIGKILL');
  throw Object.assign(new Error('Careless'), { report: { escalated: true, processes: [] } });
};
