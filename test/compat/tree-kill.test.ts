import { spawn, spawnSync } from 'node:child_process';
import { constants } from 'node:os';
import { inspect } from 'node:util';
import { describe, expect, test, vi } from 'vitest';
import { ACTOR, actor, listenTo, nodeTree, release } from '../support/fixtures.mjs';
import { living, until } from '../support/kernel.mjs';
import { isWine, namespaceTest, posixTest, rootTest, testIf } from '../support/needs.js';
import { NEW_NAMESPACE, NOBODY, scenario, withHidepid } from '../support/scenario.js';
import {
  callbackOf,
  NO_SUCH_PID,
  pretendPlatform,
  require,
  withApi,
  wrappedChain,
} from './support.js';

const treeKill = require('proctable/tree-kill');
const { SIGHUP, SIGINT, SIGTERM } = constants.signals;

describe.each(['tree-kill', 'proctable/tree-kill'])('%s', (name) => {
  const kill = require(name);

  const canRun = !isWine || name !== 'tree-kill';
  const treeTest = testIf(canRun, 'taskkill /T, which Wine 8 lacks');

  treeTest('kills the root and every descendant', async () => {
    const tree = nodeTree({ children: [{ count: 2, children: [{}] }] });
    const pids = await tree.all('ready', 5);
    expect(kill(tree.pid)).toBeUndefined();
    await until(() => living(pids).length === 0);
  });

  for (const [args, number] of [
    [[], SIGTERM],
    [[undefined], SIGTERM],
    [[null], SIGTERM],
    [[''], SIGTERM],
    [['SIGHUP'], SIGHUP],
    [[SIGINT], SIGINT],
    [[0], undefined],
  ]) {
    posixTest(`given ${inspect(args)}, signals each once and does not wait`, async () => {
      const tree = actor(
        'record 2*[ [ say ready await exit ] say ready await exit ] say ready await exit',
      );
      const pids = await tree.all('ready', 5);
      const answer = await callbackOf(kill, `${tree.pid} `, ...args);
      expect(answer).toEqual({ given: [], atOnce: false, returned: undefined });
      expect(living(pids)).toEqual(pids);
      if (number) await tree.all('signal', 5);
      pids.forEach(release);
      await tree.closed;
      for (const pid of pids) expect(tree.signalsOf(pid)).toEqual(number ? [number] : []);
    });
  }

  namespaceTest('gives no shell that runs `a; b` the time to start `b`', async () => {
    const shell = `sh -c '"$0" say first; "$0" say second; :' "$0" &`;
    for (let round = 0; round < 5; round++) {
      const shells = listenTo(spawn('sh', ['-c', `${shell.repeat(8)} wait`, ACTOR]));
      const pids = await shells.all('first', 8);
      await callbackOf(kill, shells.pid);
      // The pipe closes once all are dead, which a `b` that was started would prevent.
      await Promise.race([shells.closed, shells.one('second').catch(() => {})]);
      expect(shells.heard('second')).toEqual([]);
      await until(() => living(pids).length === 0);
    }
  });

  posixTest('leaves alone an orphan in the same group', async () => {
    const tree = actor('setsid reap [ record [ say orphan await exit ] say parent exit ] say root');
    const [root, parent, orphan] = await Promise.all(
      ['root', 'parent', 'orphan'].map((label) => tree.one(label)),
    );
    await until(() => living([parent]).length === 0);
    await callbackOf(kill, root);
    release(orphan);
    await tree.closed;
    expect(tree.signalsOf(orphan)).toEqual([]);
  });

  posixTest('succeeds on a missing PID or group', async () => {
    expect((await callbackOf(kill, NO_SUCH_PID)).given).toEqual([]);
    expect((await callbackOf(kill, -NO_SUCH_PID)).given).toEqual([]);
  });

  posixTest('given -pid, signals the group once, and no descendant outside it', async () => {
    const tree = actor(`record setsid 2*[ say member await exit ]
      [ setsid say outsider await exit ] say member await exit`);
    const [members, outsider] = [await tree.all('member', 3), await tree.one('outsider')];
    const answer = await callbackOf(kill, -tree.pid, 'SIGHUP');
    expect(answer).toEqual({ given: [], atOnce: false, returned: undefined });
    await tree.all('signal', 3);
    [...members, outsider].forEach(release);
    await tree.closed;
    for (const pid of members) expect(tree.signalsOf(pid)).toEqual([SIGHUP]);
    expect(tree.signalsOf(outsider)).toEqual([]);
  });

  posixTest('given -pid, signals a group whose leader has gone', async () => {
    const tree = actor('setsid [ say orphan ] exit');
    const orphan = await tree.one('orphan');
    await tree.exited;
    expect((await callbackOf(kill, `-${tree.pid}`)).given).toEqual([]);
    await until(() => living([orphan]).length === 0);
  });

  posixTest('given -pid of a process that leads no group, signals nobody', async () => {
    const tree = actor('record say ready await exit');
    const pid = await tree.one('ready');
    expect((await callbackOf(kill, -pid)).given).toEqual([]);
    release(pid);
    await tree.closed;
    expect(tree.signalsOf(pid)).toEqual([]);
  });

  test.each([undefined, null, 'abc', {}, Number.NaN])('refuses %s at once', async (pid) => {
    expect(() => kill(pid)).toThrow(new Error('pid must be a number'));
    expect(await callbackOf(kill, pid)).toMatchObject({
      given: [{ name: 'Error', message: 'pid must be a number', code: undefined }],
      atOnce: true,
    });
  });

  posixTest('reports an unknown signal, whether or not the process exists', async () => {
    const pid = await actor('say ready').one('ready');
    for (const target of [pid, NO_SUCH_PID, -NO_SUCH_PID]) {
      expect(await callbackOf(kill, target, 'SIGNOPE')).toMatchObject({
        given: [{ name: 'TypeError', code: 'ERR_UNKNOWN_SIGNAL' }],
        atOnce: false,
      });
    }
    expect(living([pid])).toEqual([pid]);
  });

  posixTest('without a callback, a failure is an uncaught exception', async () => {
    const origin = await scenario(
      ({ require, input }) =>
        new Promise((resolve) => {
          process.on('uncaughtException', ({ code }, origin) => resolve([code, origin]));
          require(input.name)(input.pid, 'SIGNOPE');
        }),
      { input: { name, pid: NO_SUCH_PID } },
    );
    expect(origin).toEqual(['ERR_UNKNOWN_SIGNAL', 'uncaughtException']);
  });

  rootTest('reports EPERM, and has signalled the rest', async () => {
    const tree = actor(`[ [ say denied ] uid ${NOBODY} say own ] uid ${NOBODY} say own`);
    const [own, denied] = [await tree.all('own', 2), await tree.one('denied')];
    const code = await scenario(
      ({ require, input }) => {
        const kill = require(input.name);
        process.setuid(input.uid);
        return new Promise((resolve) => kill(input.pid, (error) => resolve(error?.code)));
      },
      { input: { name, uid: NOBODY, pid: tree.pid } },
    );
    expect(code).toBe('EPERM');
    await until(() => living(own).length === 0);
    expect(living([denied])).toEqual([denied]);
  });
});

/** The PIDs in the order in which the drop-in signals them. Signal 0 harms none. */
async function orderOf(pid) {
  const sendSignal = vi.fn(require('proctable').sendSignal);
  const kill = withApi('tree-kill', () => ({ sendSignal }));
  await callbackOf(kill, pid, 0);
  return sendSignal.mock.calls.flatMap(([target]) => target.pid ?? []);
}

describe('unlike the original', () => {
  namespaceTest('refuses 0 and -1, and signals nobody', async () => {
    const result = await scenario(
      async ({ require, actor, release, failureOf }) => {
        const kill = require('proctable/tree-kill');
        const bystander = actor('record setsid say ready await exit');
        const pid = await bystander.one('ready');
        const codes = [];
        for (const target of [0, '0', 0.5, -1, '-1', -1.5]) {
          codes.push((await failureOf(() => kill(target))).code);
          codes.push(await new Promise((done) => kill(target, (error) => done(error?.code))));
        }
        release(pid);
        await bystander.closed;
        return { codes, signals: bystander.signalsOf(pid) };
      },
      { under: NEW_NAMESPACE },
    );
    expect(result).toEqual({ codes: Array(12).fill('ERR_OUT_OF_RANGE'), signals: [] });
  });

  for (const [whose, under] of [
    ["the caller's own group", ['setsid']],
    ["an ancestor's group", ['setsid', 'sh', '-c', 'setsid "$@"; exit', 'sh']],
  ]) {
    namespaceTest(`refuses ${whose}`, async () => {
      const code = await scenario(
        ({ require, input }) =>
          new Promise((done) =>
            require('proctable/tree-kill')(-process[input], (error) => done(error?.code)),
          ),
        { under: [...NEW_NAMESPACE, ...under], input: under.length > 1 ? 'ppid' : 'pid' },
      );
      expect(code).toBe('ERR_UNSAFE_TARGET');
    });
  }

  posixTest('finds no group on Windows', async () => {
    const leader = await actor('setsid say ready').one('ready');
    pretendPlatform('win32');
    expect((await callbackOf(treeKill, -leader)).given[0].code).toBe(128);
    expect(living([leader])).toEqual([leader]);
  });

  posixTest('goes parents first', async () => {
    const chain = actor('[ [ [ say d ] say c ] say b ] say a');
    const pids = await Promise.all(['a', 'b', 'c', 'd'].map((label) => chain.one(label)));
    expect(await orderOf(chain.pid)).toEqual(pids);
  });

  namespaceTest('goes parents first even when the PIDs have wrapped', async () => {
    const pids = await wrappedChain();
    expect(await orderOf(pids[0])).toEqual(pids);
  });

  rootTest('kills a job that has used up RLIMIT_NPROC, before the thread pool exists', async () => {
    const uid = 54_321; // nobody else's processes count against its limit
    const tree = actor(`uid ${uid} 3*[ say ready ] say ready`);
    const pids = await tree.all('ready', 4);
    const script = `
      const kill = require(${JSON.stringify(require.resolve('proctable/tree-kill'))});
      require(${JSON.stringify(require.resolve('proctable'))}).capabilities();
      process.setuid(${uid});
      console.log(require('node:child_process').spawnSync('true').error?.code);
      kill(${tree.pid}, (error) => console.log(error ?? 'sent'));`;
    const { status, stdout } = spawnSync('prlimit', ['--nproc=4', process.execPath, '-e', script]);
    expect([status, String(stdout)]).toEqual([0, 'EAGAIN\nsent\n']);
    await until(() => living(pids).length === 0);
  });

  posixTest('puts the caller last, after its ancestors', async () => {
    const child = await actor('say ready').one('ready');
    const order = await orderOf(process.ppid);
    expect(order).toContain(child);
    expect(order.slice(-2)).toEqual([process.ppid, process.pid]);
  });

  for (const target of ['pid', 'ppid']) {
    namespaceTest(`kills the whole tree of its own process.${target}`, async () => {
      const script = `
        const { spawn } = require('node:child_process');
        const kill = require(${JSON.stringify(require.resolve('proctable/tree-kill'))});
        const child = spawn('sleep', ['60'], { stdio: 'ignore' });
        console.log('doomed', child.pid);
        console.log('doomed', process.pid);
        process.on('SIGUSR2', () => kill(process.${target}, 'SIGKILL'));
        console.log('caller', process.pid);`;
      const tree = actor([
        '[',
        'say',
        'sibling',
        ']',
        '[',
        'exec',
        process.execPath,
        '-e',
        script,
        ']',
      ]);
      const [doomed, sibling] = [await tree.all('doomed', 2), await tree.one('sibling')];
      process.kill(await tree.one('caller'), 'SIGUSR2');
      const above = [tree.pid, sibling];
      await until(() => living(target === 'pid' ? doomed : [...doomed, ...above]).length === 0);
      if (target === 'pid') expect(living(above)).toEqual(above);
    });
  }

  rootTest('fails on a hidden process, which is not a missing one', async () => {
    const code = await scenario(
      ({ require, input }) => {
        const kill = require('proctable/tree-kill');
        process.setgroups([]);
        process.setgid(input);
        process.setuid(input);
        return new Promise((resolve) => kill(process.ppid, 0, (error) => resolve(error?.code)));
      },
      { under: withHidepid(2), input: NOBODY },
    );
    expect(code).toBe('EACCES');
  });

  test('needs no ps', async () => {
    const tree = nodeTree({ children: [{}] });
    const pids = await tree.all('ready', 2);
    await scenario(
      ({ require, input }) => new Promise((done) => require('proctable/tree-kill')(input, done)),
      { input: tree.pid, env: { PATH: '' } },
    );
    await until(() => living(pids).length === 0);
  });

  test('reports a PID that is too large', async () => {
    expect((await callbackOf(treeKill, 2 ** 32 + 4)).given[0].code).toBe('ERR_OUT_OF_RANGE');
  });
});
