import { expect, test } from 'vitest';
import { waitForExit } from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { actor, nodeTree, release } from '../support/fixtures.mjs';
import { isAlive, openDescriptors, stateOf, until } from '../support/kernel.mjs';
import { linuxTest, pidfdTest, posixTest } from '../support/needs.js';
import { scenario } from '../support/scenario.js';

test('resolves when the last target has exited, child or not', async () => {
  const tree = nodeTree({ children: [{ label: 'other', count: 2 }] });
  const pids = [await tree.one('ready'), ...(await tree.all('other', 2))];
  let livedAtTheEnd = null;
  const all = waitForExit(pids).then(() => {
    livedAtTheEnd = pids.filter(isAlive);
  });
  for (const pid of pids) {
    expect(livedAtTheEnd).toBeNull();
    process.kill(pid, 'SIGKILL');
    await waitForExit(pid);
  }
  await all;
  expect(livedAtTheEnd).toEqual([]);
});

posixTest('a zombie has exited', async () => {
  const pid = await actor('[ say child await exit ]').one('child');
  const exited = waitForExit(pid);
  release(pid);
  await exited;
  await until(() => stateOf(pid) === 'Z');
  await expect(waitForExit([pid, { pid: undefined }])).resolves.toBeUndefined();
});

test('an abort or a time-out rejects, and signals nobody', async () => {
  const pid = await nodeTree({}).one('ready');
  for (const signal of [AbortSignal.abort('why'), AbortSignal.timeout(20)]) {
    const error = await waitForExit(pid, { signal }).catch((error) => error);
    expect(error).toMatchObject({ name: 'AbortError', code: 'ABORT_ERR', cause: signal.reason });
  }
  expect(isAlive(pid)).toBe(true);
});

test('a target that cannot be checked rejects', async () => {
  expect((await failureOf(() => waitForExit('junk'))).code).toBe('EUNVERIFIED');
});

pidfdTest('it holds a pidfd for each process, and frees them on an abort', async () => {
  const pids = await actor('50*[ say ready ]').all('ready', 50);
  const pidfds = () => openDescriptors().filter((link) => link.includes('pidfd')).length;
  const abort = new AbortController();
  const waiting = failureOf(() => waitForExit(pids, { signal: abort.signal }));
  expect(pidfds()).toBe(50);
  abort.abort();
  await waiting;
  expect(pidfds()).toBe(0);
});

linuxTest("waits and kills hold no thread of libuv's pool", async () => {
  const lived = await scenario(
    async ({ actor, isAlive, killTree, require, waitForExit }) => {
      const pid = await actor('ignore-term say ready').one('ready');
      const force = new AbortController();
      const pending = [waitForExit(pid), killTree(pid, { graceMs: 60_000, force: force.signal })];
      await require('node:fs/promises').readFile('/proc/self/stat');
      const lived = isAlive(pid);
      force.abort();
      await Promise.all(pending);
      return lived;
    },
    { env: { UV_THREADPOOL_SIZE: '1' } },
  );
  expect(lived).toBe(true);
});

posixTest('a wait keeps the event loop alive', async () => {
  const pid = await actor('say ready await exit').one('ready');
  const result = await scenario(
    async ({ release, waitForExit, input }) => {
      setTimeout(() => release(input), 50).unref();
      await waitForExit(input);
      return 'resolved';
    },
    { input: pid },
  );
  expect(result).toBe('resolved');
});
