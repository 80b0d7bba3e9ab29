import { expect, test } from 'vitest';
import { reapOrphans } from '../../src/index.js';
import { isLinux, linuxTest, namespaceTest, testIf } from '../support/needs.js';
import { NEW_NAMESPACE, scenario } from '../support/scenario.js';

const AS_INIT = NEW_NAMESPACE.slice(0, -1);

namespaceTest('as PID 1, the zombies that kills leave go, and new ones too', async () => {
  const result = await scenario(
    async ({ actor, allStats, killTree, reapOrphans, until }) => {
      const zombies = () => allStats().filter(({ state }) => state === 'Z').length;
      const killFive = async () => {
        for (let i = 0; i < 5; i++) {
          const tree = actor('2*[ say ready ]');
          await tree.all('ready', 2);
          await killTree(tree.child);
          await tree.exited;
        }
      };
      await killFive();
      const left = zombies();
      reapOrphans();
      await until(() => zombies() === 0);
      await killFive();
      await until(() => zombies() === 0);
      return { pid: process.pid, left };
    },
    { under: AS_INIT },
  );
  expect(result).toEqual({ pid: 1, left: 10 });
});

namespaceTest(
  'every child of spawn, spawnSync, a Worker and node-pty keeps its code',
  async () => {
    const codes = await scenario(
      async ({ allStats, reapOrphans, require, stateOf, until }) => {
        const { spawn, spawnSync } = require('node:child_process');
        const { once } = require('node:events');
        const { Worker } = require('node:worker_threads');
        const pty = require('node-pty');
        const reaper = reapOrphans();
        // Each leaves an orphan too, so that the reaper is at work throughout.
        const args = (code) => ['-c', `(true &); exit ${code}`];

        const gate = new Int32Array(new SharedArrayBuffer(4));
        const inWorker = `
        const { spawn } = require('node:child_process');
        const { once } = require('node:events');
        const { parentPort, workerData } = require('node:worker_threads');
        const children = Array.from({ length: 100 }, (_, i) => spawn('sh', ['-c', 'exit ' + i], { stdio: 'ignore' }));
        parentPort.postMessage(children.map((child) => child.pid));
        Atomics.wait(workerData, 0, 0);
        Promise.all(children.map(async (child) => (await once(child, 'exit'))[0]))
          .then((codes) => parentPort.postMessage(codes));`;
        const worker = new Worker(inWorker, { eval: true, workerData: gate });
        const [blocked] = await once(worker, 'message');

        const codes = { spawn: [], spawnSync: [], pty: [] };
        for (let code = 0; code < 100; code++) {
          codes.spawn.push(
            once(spawn('sh', args(code), { stdio: 'ignore' }), 'exit').then(([it]) => it),
          );
          const terminal = pty.spawn('sh', args(code), {});
          codes.pty.push(new Promise((resolve) => terminal.onExit((end) => resolve(end.exitCode))));
          codes.spawnSync.push(spawnSync('sh', args(code)).status);
          // Now and then the loop is held for longer than the reaper's grace, with children exiting.
          if (code % 40 === 20) Atomics.wait(gate, 0, 0, 300);
          if (code % 4 === 0) await new Promise(setImmediate);
        }
        for (const kind in codes) codes[kind] = await Promise.all(codes[kind]);

        const zombies = () => allStats().filter(({ state }) => state === 'Z');
        // Not only the zombies: an orphan that has yet to exit would become one later.
        await until(() => allStats().every(({ pid }) => [process.pid, ...blocked].includes(pid)));
        const kept = blocked.filter((pid) => stateOf(pid) === 'Z').length;
        Atomics.store(gate, 0, 1);
        Atomics.notify(gate, 0);
        [codes.worker] = await once(worker, 'message');
        reaper.close();
        return { ...codes, kept, left: zombies().length };
      },
      { under: AS_INIT, timeout: 55_000 },
    );
    const all = Array.from({ length: 100 }, (_, code) => code);
    expect(codes).toEqual({
      spawn: all,
      spawnSync: all,
      pty: all,
      worker: all,
      kept: 100,
      left: 0,
    });
  },
  60_000,
);

linuxTest('adopt inherits orphans until the last reaper is closed', async () => {
  const adopted = await scenario(async ({ actor, reapOrphans, release, statOf, until }) => {
    const isAdopted = async () => {
      const tree = actor('[ say orphan await exit ] exit');
      const [pid] = await Promise.all([tree.one('orphan'), tree.exited]);
      const isOurs = statOf(pid).ppid === process.pid;
      release(pid);
      if (isOurs) await until(() => !statOf(pid), 'the orphan is reaped');
      return isOurs;
    };
    const abort = new AbortController();
    reapOrphans({ adopt: true, signal: AbortSignal.abort() });
    const adopted = [await isAdopted()];
    const first = reapOrphans({ adopt: true });
    reapOrphans({ adopt: true, signal: abort.signal });
    adopted.push(await isAdopted());
    first.close();
    first[Symbol.dispose]();
    adopted.push(await isAdopted());
    abort.abort();
    return [...adopted, await isAdopted(), process.listenerCount('SIGCHLD')];
  });
  expect(adopted).toEqual([false, true, true, false, 0]);
});

linuxTest(
  'a Worker that spins does not hold it up, and one that ends leaves no zombie',
  async () => {
    await scenario(async ({ actor, reapOrphans, require, stateOf, until }) => {
      const { once } = require('node:events');
      const { Worker } = require('node:worker_threads');
      reapOrphans({ adopt: true });
      const spin = `require('node:worker_threads').parentPort.postMessage(
      require('node:child_process').spawn('true').pid); for (;;);`;
      const worker = new Worker(spin, { eval: true });
      const [child] = await once(worker, 'message');
      const orphan = await actor('[ say orphan exit ] exit').one('orphan');
      await until(() => !stateOf(orphan) && stateOf(child) === 'Z');
      await worker.terminate();
      await until(() => !stateOf(child));
    });
  },
);

linuxTest('it does not keep the event loop alive, and a Worker may not start it', async () => {
  const { status, code } = await scenario(async ({ require }) => {
    const { Worker } = require('node:worker_threads');
    const source = `require(${JSON.stringify(require.resolve('proctable'))}).reapOrphans({ adopt: true })`;
    const { status } = require('node:child_process').spawnSync(process.execPath, ['-e', source]);
    const [{ code }] = await require('node:events').once(
      new Worker(source, { eval: true }),
      'error',
    );
    return { status, code };
  });
  expect({ status, code }).toEqual({ status: 0, code: 'ERR_WORKER_UNSUPPORTED_OPERATION' });
});

test('in a process that inherits no orphans it does nothing', () => {
  const before = process.listenerCount('SIGCHLD');
  const reaper = reapOrphans();
  expect(process.listenerCount('SIGCHLD')).toBe(before);
  reaper.close();
  expect(() => reapOrphans({ adopt: 'yes' })).toThrow(/adopt/);
});

testIf(!isLinux, 'a system without subreapers')('adopt is not supported', () => {
  expect(() => reapOrphans({ adopt: true })).toThrow(expect.objectContaining({ code: 'ENOTSUP' }));
});
