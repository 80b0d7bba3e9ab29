import { expect } from 'vitest';
import { DROP_INS } from '../../scripts/drop-ins.mjs';
import { linuxTest, namespaceTest, rootTest } from '../support/needs.js';
import { NEW_NAMESPACE, scenario } from '../support/scenario.js';
import { inHost } from './host.js';

rootTest("with RLIMIT_NPROC used up and libuv's pool not started, every call works", async () => {
  const results = await inHost(
    async ({ input, isAlive, require }) => {
      const api = require('proctable');
      const dropIns = Object.fromEntries(input.map((name) => [name, require(`proctable/${name}`)]));
      api.capabilities();
      const uid = 54321;
      const [a, b] = [1, 2].map(() => {
        // The limit would refuse an exec after the change of user, so the job changes it itself.
        const actor = `${process.env.PROCTABLE_FIXTURES}/actor`;
        return require('node:child_process').spawn(
          actor,
          `[ uid ${uid} say ready ] uid ${uid} say ready`.split(' '),
        );
      });
      const pidsOf = async (job) => {
        const pids = [];
        for await (const line of require('node:readline').createInterface(job.stdout)) {
          if (pids.push(Number(line.split(' ')[1])) === 2) return pids;
        }
      };
      const pids = (await Promise.all([pidsOf(a), pidsOf(b)])).flat();
      process.setuid(uid); // root was exempt

      const { promisify } = require('node:util');
      const results = {
        fork: require('node:child_process').spawnSync('true').error?.code,
        snapshotAsync: (await api.snapshotAsync({ root: a })).size,
        findAsync: (await api.findAsync({ root: a, user: uid })).size,
        listenersAsync: (await api.listenersAsync({ root: a })).some(({ holders }) => holders),
        'find-process': (await dropIns['find-process']('pid', a.pid)).length,
        pidtree: (await dropIns.pidtree(a.pid)).length,
        'ps-tree': (await promisify(dropIns['ps-tree'])(a.pid)).length,
        'pstree.remy': (await promisify(dropIns['pstree.remy'])(a.pid)).length,
        'ps-list': (await dropIns['ps-list']()).filter(({ ppid }) => ppid === a.pid).length,
        pidusage: (await dropIns.pidusage(a.pid)).ppid === process.pid,
      };
      await promisify(dropIns['tree-kill'])(a.pid, 'SIGKILL');
      await api.killTree(b);
      await api.waitForExit(pids);
      return { ...results, living: pids.filter(isAlive) };
    },
    { under: ['prlimit', '--nproc=1'], input: Object.keys(DROP_INS) },
  );
  expect(results).toEqual({
    fork: 'EAGAIN',
    snapshotAsync: 2,
    findAsync: 2,
    listenersAsync: false,
    'find-process': 1,
    pidtree: 1,
    'ps-tree': 1,
    'pstree.remy': 1,
    'ps-list': 1,
    pidusage: true,
    living: [],
  });
});

linuxTest('many reads at once share a few threads, which end with them', async () => {
  const { sizes, most } = await inHost(async ({ require }) => {
    const { snapshotAsync } = require('proctable');
    const count = () => require('node:fs').readdirSync('/proc/self/task').length;
    const before = count();
    const reads = Array.from({ length: 200 }, () => snapshotAsync({ pids: [process.pid] }));
    const most = count() - before;
    const sizes = [...new Set((await Promise.all(reads)).map(({ size }) => size))];
    while (count() > before) await new Promise(setImmediate);
    return { sizes, most };
  });
  expect(sizes).toEqual([1]);
  // A thread that has been joined may be listed for a moment longer.
  expect(most).toBeLessThanOrEqual(8);
});

namespaceTest(
  'a stuck read holds up no other, and one that must queue keeps the root of its call',
  async () => {
    const sizes = await scenario(
      async ({ actor, require, reusePid, snapshot, snapshotAsync, until }) => {
        const fs = require('node:fs');
        const { execFileSync } = require('node:child_process');
        // Whoever opens this process's arguments waits until the FIFO's other end is opened.
        const pid = await actor('say ready').one('ready');
        const folder = fs.mkdtempSync('/tmp/proctable-');
        execFileSync('mkfifo', [`${folder}/fifo`]);
        execFileSync('mount', ['--bind', `${folder}/fifo`, `/proc/${pid}/cmdline`]);
        const stick = () => snapshotAsync({ pids: [pid], include: ['argv'] }).catch(() => {});

        stick();
        const beside = await snapshotAsync({ pids: [pid] });
        for (let thread = 1; thread < 4; thread++) stick();
        let isSettled = false;
        const queued = snapshotAsync({ root: 5000 }).finally(() => (isSettled = true));
        await reusePid(5000, () => actor('await'));
        await new Promise(setImmediate);
        const wasQueued = !isSettled;
        await until(() => fs.closeSync(fs.openSync(`${folder}/fifo`, 'r+')) ?? isSettled);
        fs.rmSync(folder, { recursive: true });
        return [beside.size, wasQueued, (await queued).size, snapshot({ root: 5000 }).size];
      },
      { under: NEW_NAMESPACE },
    );
    expect(sizes).toEqual([1, true, 0, 1]);
  },
);
