// Ends Workers and programs at random moments of their calls.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { setTimeout: pause } = require('node:timers/promises');
const { Worker } = require('node:worker_threads');
const createRandom = require('../stress/random.cjs');

const BUSY = require.resolve('./busy.cjs');
const CALLS = ['read', 'readAsync', 'wait', 'track', 'spawn', 'kill', 'killSync'];

async function startWorker(workerData) {
  const worker = new Worker(BUSY, { workerData });
  await once(worker, 'message');
  return worker;
}

async function runProgram(args) {
  const child = spawn(process.execPath, args, { stdio: 'inherit' });
  const [code, signal] = await once(child, 'exit');
  if (code !== 0) throw new Error(`The program ended with ${signal ?? code}: ${args}`);
}

const ENDINGS = {
  async terminate(job, delayMs) {
    const worker = await startWorker(job);
    await pause(delayMs);
    await worker.terminate();
  },
  exit: (job, delayMs) => runProgram([BUSY, JSON.stringify(job), delayMs]),
  'exit over a Worker': (job, delayMs) =>
    runProgram([
      '-e',
      `new worker_threads.Worker(${JSON.stringify(BUSY)}, { workerData: ${JSON.stringify(job)} })
        .once('message', () => setTimeout(process.exit, ${delayMs}))`,
    ]),
};

module.exports = async ({ actor, allStats, identify, input, openDescriptors, statOf, until }) => {
  const random = createRandom(input.seed);
  const held = () => ({
    descriptors: openDescriptors().filter((link) => /^\/proc|anon_inode/.test(link)).length,
    threads: statOf(process.pid).threads,
  });
  // The first Worker to use libuv's pool starts it.
  await require('node:fs/promises').access('/');
  const before = held();
  const processes = allStats().length;
  const stopped = [];

  for (let round = 0; round < input.rounds; round++) {
    for (const call of CALLS) {
      const tree = actor('setsid ignore-term reap 8*[ say ready ] say ready spawner 400 300');
      await tree.all('ready', 9);
      await ENDINGS[input.ending]({ call, root: identify(tree.pid) }, random.below(30));
      const members = allStats().filter(({ sid }) => sid === tree.pid);
      if (members.some(({ state }) => state === 'T')) stopped.push(call);
      process.kill(-tree.pid, 'SIGKILL');
      await tree.closed;
      // A keeper outlives its owner only to kill what it keeps.
      await until(
        () => allStats().filter(({ state }) => state !== 'Z').length === processes,
        `all that ${call} started is gone`,
      );
    }
  }
  // The kernel lets a join return before it takes the thread off the count.
  await until(() => held().threads <= before.threads, 'no thread is left over');
  return { stopped, before, after: held() };
};
