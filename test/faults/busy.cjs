// Makes one kind of call over and over, in a Worker or a program that is about to be ended.
const { isMainThread, parentPort, workerData } = require('node:worker_threads');
const api = require('../../dist/index.js');

const { call, root } = isMainThread ? JSON.parse(process.argv[2]) : workerData;

const sampler = api.createSampler();
const many = (start) => Promise.all(Array.from({ length: 8 }, start));
const calls = {
  read: () => [api.snapshot({ include: ['argv'] }), api.status(root), sampler.snapshot()],
  readAsync: () => many(() => api.snapshotAsync()),
  wait: () => many(() => api.waitForExit(root, { signal: AbortSignal.timeout(1) }).catch(() => {})),
  track: () => api.track(root).members(),
  spawn: () => api.spawnTree('sleep', ['60'], { stdio: 'ignore', graceMs: 0 }).kill(),
  // The tree forks all the time and ignores the signal, so each kill freezes it and then gives up.
  kill: () => api.killTree(root, { escalate: false, graceMs: 1 }).catch(() => {}),
  killSync: async () => api.killTreeSync(root, { escalate: false, graceMs: 1 }),
};

async function main() {
  if (isMainThread) setTimeout(() => process.exit(0), Number(process.argv[3]));
  else parentPort.postMessage('ready');
  for (;;) {
    try {
      await calls[call]();
    } catch (error) {
      if (error.name !== 'ProcessTreeKillError') throw error;
    }
    await new Promise(setImmediate);
  }
}

main();
