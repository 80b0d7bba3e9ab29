// spawnTree in a program that is not a plain one.
import { once } from 'node:events';
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { spawnTree } from '../../src/index.js';
import { attachDebugger, gdbTest, threadStates } from '../support/debugger.js';
import { ACTOR, listenTo } from '../support/fixtures.mjs';
import { isAlive, until } from '../support/kernel.mjs';
import { linuxTest, posixTest, rootTest } from '../support/needs.js';
import { NOBODY, scenario } from '../support/scenario.js';
import { copyPackage } from './settings.js';

test('with timers and nextTick faked, every event still comes', async () => {
  const events = await scenario(({ spawnTree }) => {
    const never = () => ({ unref() {} });
    // On Windows the child is Node's own, which announces its start through this very function.
    if (process.platform !== 'win32') process.nextTick = never;
    Object.assign(globalThis, { setTimeout: never, setImmediate: never, queueMicrotask: never });
    const eventsOf = ({ child }) =>
      new Promise((resolve) => {
        const names = [];
        for (const name of ['spawn', 'error', 'exit']) child.on(name, () => names.push(name));
        child.on('close', () => resolve(names));
      });
    const forever = ['-e', 'setTimeout(() => {}, 60_000)'];
    const trees = [
      spawnTree(process.execPath, ['--version'], { stdio: 'ignore' }),
      spawnTree(process.execPath, forever, { stdio: 'ignore', timeout: 1 }),
      spawnTree('no-such-command', { stdio: 'ignore' }),
    ];
    return Promise.all(trees.map(eventsOf));
  });
  expect(events).toEqual([['spawn', 'exit'], ['spawn', 'exit'], ['error']]);
});

test('with timers and nextTick faked, every tree still comes to its end', async () => {
  const endings = await scenario(({ spawnTree }) => {
    const never = () => ({ unref() {} });
    process.nextTick = never;
    Object.assign(globalThis, { setTimeout: never, setImmediate: never, queueMicrotask: never });
    const forever = ['-e', 'setTimeout(() => {}, 60_000)'];
    const trees = [
      spawnTree(process.execPath, ['--version'], { stdio: 'ignore' }),
      spawnTree(process.execPath, forever, { stdio: 'ignore', timeout: 1 }),
    ];
    return Promise.all(trees.map(async (tree) => (await tree.result()).reason));
  });
  expect(endings).toEqual(['exit', 'timeout']);
});

posixTest('nothing is taken from a polluted Object.prototype', async () => {
  const seen = await scenario(async ({ spawnTree, require }) => {
    const { text } = require('node:stream/consumers');
    const pollution = {
      shell: true,
      cwd: '/no/such/folder',
      argv0: 'other',
      env: { FROM: 'prototype' },
      uid: 12345,
      detached: true,
      stdio: 'ignore',
      timeout: 1,
      leftovers: 'neither',
      killSignal: 'SIGNOPE',
      limits: { processes: 1 },
      NODE_V8_COVERAGE: '/no/such/folder',
      POLLUTED: 'yes',
    };
    const script = 'sleep 0.05; echo $0 $FROM $POLLUTED $NODE_V8_COVERAGE';
    Object.assign(Object.prototype, pollution);
    const trees = [
      spawnTree('echo', ['a; echo b']),
      spawnTree('sh', ['-c', script], {}),
      spawnTree('sh', ['-c', script], { env: { PATH: process.env.PATH } }),
    ];
    const outputs = Promise.all(trees.map(({ child }) => text(child.stdout)));
    await Promise.all(trees.map((tree) => tree.wait()));
    for (const key in pollution) delete Object.prototype[key];
    return outputs;
  });
  expect(seen).toEqual(['a; echo b\n', 'sh\n', 'sh\n']);
});

rootTest('root can drop to the user of its tree, and still kill it', async () => {
  const seen = await scenario(
    async ({ spawnTree, listenTo, ACTOR, living, input: uid }) => {
      const script = '[ setsid [ ignore-term say ready ] exit ] say ready'.split(' ');
      const trees = [1, 2].map(() => spawnTree(ACTOR, script, { uid, cwd: '/', graceMs: 20 }));
      const pids = await Promise.all(trees.map(({ child }) => listenTo(child).all('ready', 2)));
      process.setuid(uid);
      const reports = [await trees[0].kill(), trees[1].killSync()];
      return { left: living(pids.flat()), containments: reports.map((it) => it.containment) };
    },
    { input: NOBODY },
  );
  expect(seen).toEqual({ left: [], containments: ['kernel', 'kernel'] });
});

linuxTest('a Worker that is terminated as it takes over its sockets leaks none', async () => {
  const entry = new URL('../../dist/index.js', import.meta.url).pathname;
  await scenario(
    async ({ openDescriptors, until, require, input }) => {
      const { Worker } = require('node:worker_threads');
      const count = () => openDescriptors().filter((file) => file.startsWith('socket')).length;
      // Hangs just before, or just after, a stream is made of the first or the second socket.
      const code = `const net = require('node:net');
        const { parentPort, workerData } = require('node:worker_threads');
        let step = 0;
        const mayHang = () => { if (step++ === workerData.at) { parentPort.postMessage(0); for (;;); } };
        net.Socket = class extends net.Socket {
          constructor(options) { mayHang(); super(options); mayHang(); }
        };
        require(workerData.entry).spawnTree('true');`;
      const before = count();
      for (let at = 0; at < 4; at++) {
        const worker = new Worker(code, { eval: true, workerData: { at, entry: input } });
        await require('node:events').once(worker, 'message');
        await worker.terminate();
        await until(() => count() === before);
      }
    },
    { input: entry },
  );
});

// `spawn` throws these two, where it emits ENOENT and EACCES.
posixTest('a keeper behind a file or a loop of links is ERR_KEEPER_FAILED', async () => {
  for (const target of ['proctable.node/as-in-an-archive', 'proctable-keeper']) {
    const copy = copyPackage();
    const keeper = join(copy, 'build/Release/proctable-keeper');
    rmSync(keeper);
    symlinkSync(target, keeper);
    const code = await scenario(
      async ({ spawnTree, require }) =>
        (await require('node:events').once(spawnTree('true').child, 'error'))[0].code,
      { from: copy },
    );
    expect(code).toBe('ERR_KEEPER_FAILED');
  }
});

for (const who of ['command', 'daemon']) {
  gdbTest(`a killed ${who} that gdb keeps from being reaped is dead`, async () => {
    const script = '[ setsid [ threads 2 say daemon ] exit ] threads 2 say command'.split(' ');
    const tree = spawnTree(ACTOR, script, { killSignal: 'SIGKILL' });
    const pid = await listenTo(tree.child).one(who);
    await attachDebugger(pid);
    const exited = once(tree.child, 'exit');
    expect((await tree.kill()).containment).toBe('kernel');
    expect([threadStates(pid), await exited]).toEqual(['ZZZ', [null, 'SIGKILL']]);
    await until(() => !isAlive(tree.root.ppid));
  });
}
