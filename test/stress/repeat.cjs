// Repeats one kind of work, and measures what this process holds before and after.
const { setFlagsFromString } = require('node:v8');
const { runInNewContext } = require('node:vm');

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

function listWork(api) {
  const sampler = api.createSampler();
  const reads = [
    () => api.snapshot(),
    () => api.snapshot({ include: ['argv', 'exe', 'cwd', 'uid', 'rssBytes'] }),
    () => api.snapshot({ root: process.pid }),
    () => api.snapshot({ pids: [1] }),
    () => api.snapshotAsync({ pids: [process.pid] }),
    () => sampler.snapshot(),
    () => {
      const another = api.createSampler({ include: ['name'] });
      another.snapshot();
      another.close();
    },
  ];
  const options = { graceMs: 0, confirmMs: 20_000 };
  const kills = [
    (child) => api.killTree(child, options),
    (child) => api.killTreeSync(child, options),
    (child) => api.killGroup(child, options),
    (child) => api.track(child, { killOnExit: true }).kill(options),
    (child) => Promise.all([api.waitForExit(child), api.signalTree(child, 'SIGKILL')]),
  ];
  return {
    snapshots: (index) => reads[index % reads.length](),
    async kills(index) {
      const tree = api.actor('setsid [ ignore-term say ready ] say ready');
      await tree.all('ready', 2);
      await kills[index % kills.length](tree.child);
      await Promise.all([tree.exited, tree.closed]);
      tree.stop();
    },
  };
}

module.exports = async (api) => {
  const { work, times } = api.input;
  const step = listWork(api)[work];
  const repeat = async (count) => {
    for (let index = 0; index < count; index++) await step(index);
    await new Promise((resolve) => setTimeout(resolve));
    collectGarbage();
    const { rss, heapUsed, heapTotal } = process.memoryUsage();
    return {
      heapKb: heapUsed >> 10,
      // V8 sizes its heap as it likes, so that is left out.
      nativeKb: (rss - heapTotal) >> 10,
      descriptors: api.openDescriptors().length,
      threads: api.statOf(process.pid).threads,
    };
  };
  // Caches and compiled code fill up first.
  return { before: await repeat(times / 4), after: await repeat(times) };
};
