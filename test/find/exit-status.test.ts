import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { release as kernelRelease } from 'node:os';
import { expect, test } from 'vitest';
import { find, identify, spawnTree, waitForExit } from '../../src/index.js';
import { withInjector } from '../faults/preload.js';
import { makeFolder } from '../owned/settings.js';
import { withDescriptors } from '../stress/limits.js';
import { failureOf } from '../support/failure.mjs';
import { ACTOR, listenTo, release } from '../support/fixtures.mjs';
import { isAlive, openDescriptors, stateOf, until } from '../support/kernel.mjs';
import {
  hasPidfds,
  isLinux,
  linuxTest,
  namespaceTest,
  posixTest,
  rootTest,
  testIf,
} from '../support/needs.js';
import { NEW_NAMESPACE, NOBODY, scenario } from '../support/scenario.js';
import { atMost } from '../support/time.mjs';
import { compiled } from './compiled.mjs';

const [major, minor] = kernelRelease().split('.').map(Number);
const tellsAfterReaping = hasPidfds && major * 1000 + minor >= 6015;
const reapedTest = testIf(
  tellsAfterReaping || process.platform === 'darwin',
  'macOS or Linux 6.15',
);

const pidfdInfoTest = testIf(
  tellsAfterReaping && Boolean(process.env.PROCTABLE_IN_NAMESPACE),
  'Linux 6.15 and a PID namespace',
);

const ender = (words) => listenTo(spawn(compiled('ender'), words.split(' ')));
const exited = (exitCode) => ({ exitCode, signal: null });

const ENDINGS = {
  'exit 0': exited(0),
  'exit 255': exited(255),
  'thread 3': isLinux && major * 1000 + minor < 5017 ? null : exited(3),
  'signal 9': { exitCode: null, signal: 'SIGKILL' },
  'signal 15': { exitCode: null, signal: 'SIGTERM' },
};

async function statusesOf(parent, endings) {
  const pids = await Promise.all(endings.map((how) => ender(`${parent} ${how}`).one('child')));
  const statuses = waitForExit(pids, { status: true });
  for (const pid of pids.toReversed()) release(pid);
  return statuses;
}

posixTest("gives a non-child's code or signal, in the order of the targets", async () => {
  expect(await statusesOf('keeps', Object.keys(ENDINGS))).toEqual(Object.values(ENDINGS));
});

reapedTest('gives it even if the parent reaps first, and the parent gets it too', async () => {
  const endings = Object.keys(ENDINGS);
  const parents = endings.map((how) => ender(`reaps ${how}`));
  const pids = await Promise.all(parents.map((parent) => parent.one('child')));
  const statuses = waitForExit(pids, { status: true });
  for (const pid of pids) release(pid);
  // The event loop is held until all have been reaped.
  while (pids.some(stateOf));
  expect(await statuses).toEqual(Object.values(ENDINGS));
  await Promise.all(parents.map((parent) => parent.one('status')));
  expect(parents.map(({ lines }) => lines.at(-1)[2])).toEqual([0, 255 << 8, 3 << 8, 9, 15]);
});

linuxTest('a real-time signal is told as a shell tells it', async () => {
  expect(await statusesOf('keeps', ['signal 40'])).toEqual([exited(168)]);
});

posixTest('a zombie still tells, and one that was reaped before the call is null', async () => {
  const [zombie, reaped] = await Promise.all(
    ['keeps exit 7', 'reaps exit 8'].map(async (words) =>
      identify(await ender(words).one('child')),
    ),
  );
  for (const { pid } of [zombie, reaped]) release(pid);
  await until(() => stateOf(zombie.pid) === 'Z' && !stateOf(reaped.pid));
  expect(await waitForExit(zombie, { status: true })).toEqual(exited(7));
  const targets = [zombie, reaped, { pid: null }, zombie.startToken];
  expect(await waitForExit(targets, { status: true })).toEqual([exited(7), null, null, exited(7)]);
  expect(await waitForExit([], { status: true })).toEqual([]);
});

test('a ChildProcess has its status before and after Node has reaped it', async () => {
  const child = spawn(process.execPath, ['-e', 'process.exit(5)']);
  const exit = once(child, 'exit');
  expect(await waitForExit(child, { status: true })).toEqual(exited(5));
  expect(await exit).toEqual([5, null]);
  expect(await waitForExit([child], { status: true })).toEqual([exited(5)]);

  const failed = spawn('no-such-program');
  await once(failed, 'error');
  expect(await waitForExit(failed, { status: true })).toBeNull();
});

test("so has spawnTree's child", async () => {
  const tree = spawnTree(process.execPath, ['-e', 'process.exit(6)']);
  expect(await waitForExit(tree.child, { status: true })).toEqual(exited(6));
  await tree.wait();
});

linuxTest('even if its keeper has reaped it, and the event loop has not heard', async () => {
  const { child } = spawnTree(ACTOR, ['exit']);
  const deadline = Date.now() + atMost(2500);
  while (existsSync(`/proc/${child.pid}`) && Date.now() < deadline);
  expect([existsSync(`/proc/${child.pid}`), child.exitCode]).toEqual([false, null]);
  expect(await waitForExit(child, { status: true })).toEqual(exited(0));
});

posixTest('a table gives a status for each row', async () => {
  const root = await ender('keeps exit 4').one('child');
  const statuses = waitForExit(find({ root }), { status: true });
  release(root);
  expect(await statuses).toEqual([exited(4)]);
});

linuxTest('a wait for a tree takes in the members born during it', async () => {
  const script = 'say root await [ say late await exit ] exit';
  const tree = spawnTree(ACTOR, script.split(' '), { leftovers: 'wait' });
  const heard = listenTo(tree.child);
  const root = await heard.one('root');
  const waits = [waitForExit(tree), waitForExit(tree, { status: true })];
  const livedAtTheEnd = Promise.race(waits).then(() => heard.heard('late').map(isAlive));
  release(root);
  const [late] = await Promise.all([heard.one('late'), heard.exited, waitForExit(root)]);
  await new Promise(setImmediate);
  release(late);
  expect(await livedAtTheEnd).toEqual([false]);
  expect(await Promise.all(waits)).toEqual([
    undefined,
    [tellsAfterReaping ? exited(0) : expect.toBeOneOf([null, exited(0)])],
  ]);
});

posixTest('without the option the result is undefined', async () => {
  const pid = await ender('keeps exit 1').one('child');
  release(pid);
  expect(await waitForExit(pid)).toBeUndefined();
  expect(await waitForExit([pid], { status: false })).toBeUndefined();
  expect((await failureOf(() => waitForExit(pid, { status: 1 }))).message).toMatch(/status/);
});

rootTest("another user's failure is never told as a success", async () => {
  const statuses = await scenario(
    async ({ input, listenTo, release, require, stateOf, waitForExit }) => {
      const { spawn } = require('node:child_process');
      const start = (parent) => listenTo(spawn(input.ender, [parent, 'exit', '3'])).one('child');
      const pids = [await start('keeps'), await start('reaps')];
      // The real user stays root, and so may send the signal.
      process.seteuid(input.user);
      const statuses = waitForExit(pids, { status: true });
      for (const pid of pids) release(pid);
      // The wait gives a parent only so long to reap, so the event loop is held until this one has.
      while (stateOf(pids[1]));
      return statuses;
    },
    { input: { ender: compiled('ender'), user: NOBODY } },
  );
  expect(statuses).toEqual([null, tellsAfterReaping ? exited(3) : null]);
});

rootTest("before Linux 5.17, a main thread's success is not taken for its process's", async () => {
  const statuses = await scenario(
    async ({ input, listenTo, release, require, waitForExit }) => {
      const { execFileSync, spawn } = require('node:child_process');
      const { readFileSync, writeFileSync } = require('node:fs');
      const start = (...how) => listenTo(spawn(input.ender, ['keeps', ...how])).one('child');
      const pids = [await start('thread', '3'), await start('exit', '0'), await start('exit', '3')];
      for (const pid of pids) release(pid);
      await waitForExit(pids);
      // Such a kernel shows the status with which the main thread left.
      const [stat, copy] = [`/proc/${pids[0]}/stat`, `${input.folder}/stat`];
      writeFileSync(copy, readFileSync(stat, 'latin1').replace(/\d+\n$/, '0\n'));
      execFileSync('mount', ['--bind', copy, stat]);
      return waitForExit(pids, { status: true });
    },
    {
      input: { ender: compiled('ender'), folder: makeFolder() },
      under: [...NEW_NAMESPACE, 'setarch', '--uname-2.6'],
    },
  );
  expect(statuses).toEqual([null, exited(0), exited(3)]);
});

for (const [code, what] of [
  ['ESRCH', 'a reaping in the middle of a call'],
  ['ENOMEM', 'a shortage'],
]) {
  pidfdInfoTest(`${what} is never taken for a withheld status`, async () => {
    const outcomes = await scenario(
      async ({ input, listenTo, release, require, stateOf, waitForExit }) => {
        const withFaults = require('../faults/injector.cjs');
        const { spawn } = require('node:child_process');
        const outcomes = [];
        // Each call fails in turn, until there is none left to fail.
        for (let skip = 0; ; skip++) {
          const parent = listenTo(spawn(input.ender, ['reaps', 'exit', '3']));
          const pid = await parent.one('child');
          const { value, error, failed } = await withFaults(
            { code: input.code, skip, count: 1 },
            () => {
              const status = waitForExit(pid, { status: true });
              release(pid);
              while (stateOf(pid));
              return status;
            },
          );
          parent.stop();
          if (!failed) return outcomes;
          outcomes.push(error?.code ?? value?.exitCode ?? null);
        }
      },
      { ...withInjector(), input: { code, ender: compiled('ender') } },
    );
    expect(new Set(outcomes)).toEqual(new Set(code === 'ESRCH' ? [3] : [3, code]));
  });
}

pidfdInfoTest('each free descriptor gives a status, and too few give an error', async () => {
  const outcomes = await scenario(
    async ({ actor, failureOf, openDescriptors, release, stateOf, waitForExit }) => {
      const pids = await actor('1100*[ say child await exit ] reap', {
        stdio: ['ignore', 'pipe', 'ignore'],
      }).all('child', 1100);
      const before = openDescriptors().length;
      const { code } = await failureOf(() =>
        waitForExit(pids, { status: true, signal: AbortSignal.timeout(5000) }),
      );
      const leaked = openDescriptors().length - before;
      // About 1,000, by the version of Node. Reading needs two.
      pids.length = 1024 - before - 2;
      const statuses = waitForExit(pids, { status: true });
      for (const pid of pids) release(pid);
      while (pids.some(stateOf));
      return { code, leaked, untold: (await statuses).filter((it) => it?.exitCode !== 0).length };
    },
    { under: withDescriptors(1024) },
  );
  expect(outcomes).toEqual({ code: 'EMFILE', leaked: 0, untold: 0 });
});

namespaceTest(
  "the caller's own children tell theirs however few descriptors there are",
  async () => {
    const statuses = await scenario(
      ({ require, waitForExit }) => {
        const { spawn } = require('node:child_process');
        const children = Array.from({ length: 100 }, () =>
          spawn('sleep', ['30'], { stdio: 'ignore' }),
        );
        const statuses = waitForExit(children, { status: true });
        for (const child of children) child.kill();
        return statuses;
      },
      { under: withDescriptors(64) },
    );
    expect(statuses).toEqual(Array(100).fill({ exitCode: null, signal: 'SIGTERM' }));
  },
);

linuxTest('an end or an abort frees every descriptor', async () => {
  const pid = await ender('keeps exit 0').one('child');
  const pidfds = () => openDescriptors().filter((link) => link.includes('pidfd'));
  const abort = new AbortController();
  const aborted = failureOf(() => waitForExit(pid, { status: true, signal: abort.signal }));
  abort.abort();
  expect((await aborted).code).toBe('ABORT_ERR');
  expect(pidfds()).toEqual([]);
  const waiting = waitForExit([pid, pid], { status: true });
  release(pid);
  await waiting;
  expect(pidfds()).toEqual([]);
});
