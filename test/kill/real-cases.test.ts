// The situations that users meet, on real processes.
import { createServer } from 'node:net';
import { describe, expect, test } from 'vitest';
import { groupStatus, identify, killGroup, killTree, signalGroup, track } from '../../src/index.js';
import { actor, nodeTree, release } from '../support/fixtures.mjs';
import { isAlive, living, stateOf, until } from '../support/kernel.mjs';
import { isWindows, namespaceTest, posixTest, rootTest } from '../support/needs.js';
import { reusePid } from '../support/pids.mjs';
import { outcomes } from '../support/report.js';
import { NOBODY, scenario } from '../support/scenario.js';
import { atMost } from '../support/time.mjs';

function save(target) {
  const { pid, startToken } = identify(target);
  return JSON.stringify({ pid, startToken });
}

describe('a stop command that reads a saved ref', () => {
  test('kills the tree of a worker that lives', async () => {
    const worker = nodeTree({ children: [{ count: 2, children: [{}] }] });
    const pids = await worker.all('ready', 5);
    const report = await killTree(JSON.parse(save(worker.child)));
    expect(living(pids)).toEqual([]);
    expect(report.processes.map(({ pid }) => pid)).toEqual(expect.arrayContaining(pids));
  });

  test('succeeds if the worker is dead', async () => {
    const worker = nodeTree({ exitOnInput: true });
    await worker.one('ready');
    const saved = save(worker.child);
    worker.child.stdin.write('\n');
    await worker.exited;
    expect(outcomes(await killTree(JSON.parse(saved)))).toEqual({ [worker.pid]: 'gone' });
  });

  namespaceTest('sends nothing to a newcomer with the same PID', async () => {
    const worker = actor('say ready await exit');
    const saved = save(await worker.one('ready'));
    release(worker.pid);
    const newcomer = await reusePid(worker.pid, () =>
      actor('record setsid [ say child await exit ] say ready await exit'),
    );
    const pids = [await newcomer.one('ready'), await newcomer.one('child')];

    expect(outcomes(await killTree(JSON.parse(saved)))).toEqual({ [worker.pid]: 'reused' });
    expect(living(pids)).toEqual(pids);
    pids.forEach(release);
    await newcomer.closed;
    expect(newcomer.heard('signal')).toEqual([]);
  });

  rootTest("kills the rest and rejects with EPERM if a descendant is another user's", async () => {
    const { pids, other, error, left } = await scenario(
      async ({ actor, failureOf, identify, killTree, living, until, input }) => {
        const tree = actor(`[ uid 12345 say other ] uid ${input} 2*[ say mine ] say mine`);
        const [pids, other] = [await tree.all('mine', 3), await tree.one('other')];
        process.setuid(input);
        // The one that is denied would use up any grace, so it ends when the others have exited.
        const force = new AbortController();
        const [error] = await Promise.all([
          failureOf(() => killTree(identify(tree.pid), { graceMs: 60_000, force: force.signal })),
          until(() => living(pids).length === 0).then(() => force.abort()),
        ]);
        return { pids, other, error, left: living([...pids, other]) };
      },
      { input: NOBODY },
    );
    process.kill(other, 'SIGKILL');
    expect(left).toEqual([other]);
    expect(error).toMatchObject({ name: 'ProcessTreeKillError', code: 'EPERM', pid: other });
    expect(outcomes(error.report)).toEqual({
      ...Object.fromEntries(pids.map((pid) => [pid, 'exited'])),
      [other]: 'denied',
    });
  });
});

describe('a wrapper that exits and leaves its worker', () => {
  test.for([true, false])(
    'leaves nothing after track and kill (detached: %s)',
    async (detached) => {
      const wrapper = nodeTree(
        { exitOnInput: true, children: [{ label: 'worker' }] },
        { detached },
      );
      const tree = track(wrapper.child);
      const worker = await wrapper.one('worker');
      wrapper.child.stdin.write('handshake failed\n');
      await wrapper.exited;
      expect(isAlive(worker)).toBe(true);
      await tree.kill();
      expect(isAlive(worker)).toBe(false);
    },
  );

  posixTest('finds a worker that no poll ever saw, by its session', async () => {
    const wrapper = actor('say ready await [ say worker ] exit', { detached: true });
    const tree = track(wrapper.child, { pollMs: Number.POSITIVE_INFINITY });
    release(await wrapper.one('ready'));
    const worker = await wrapper.one('worker');
    await wrapper.exited;
    expect(outcomes(await tree.kill())).toEqual({ [wrapper.pid]: 'gone', [worker]: 'exited' });
    expect(isAlive(worker)).toBe(false);
  });
});

describe('a group whose leader is a zombie', () => {
  async function zombieLeader(script) {
    const parent = actor(`[ setsid ${script} say leader exit ]`);
    const leader = await parent.one('leader');
    await until(() => stateOf(leader) === 'Z');
    return { parent, leader: identify(leader) };
  }

  posixTest('is gone at once if nobody else is in it', async () => {
    const { leader } = await zombieLeader('');
    expect(groupStatus(leader)).toBe('gone');
    expect(signalGroup(leader)).toBe('gone');
    const report = await killGroup(leader, { graceMs: Number.POSITIVE_INFINITY });
    expect(outcomes(report)).toEqual({ [leader.pid]: 'gone' });
  });

  posixTest('lives while a child does, and the child is killed', async () => {
    const { parent, leader } = await zombieLeader('[ say child ]');
    const child = await parent.one('child');
    expect(groupStatus(leader)).toBe('alive');
    expect(outcomes(await killGroup(leader))).toEqual({ [leader.pid]: 'gone', [child]: 'exited' });
    expect(isAlive(child)).toBe(false);
    expect(groupStatus(leader)).toBe('gone');
  });

  posixTest('is left alone when the token is stale', async () => {
    const { parent, leader } = await zombieLeader('[ say child ]');
    const child = await parent.one('child');
    const [form, pid, start, ...scope] = leader.startToken.split(':');
    const stale = [form, pid, BigInt(start) - 1n, ...scope].join(':');
    expect(groupStatus(stale)).toBe('reused');
    expect(signalGroup(stale, 'SIGKILL')).toBe('reused');
    expect(outcomes(await killGroup(stale))).toEqual({ [leader.pid]: 'reused' });
    expect(isAlive(child)).toBe(true);
  });
});

describe.for([true, false])('a workflow that is cancelled (detached: %s)', (detached) => {
  test.for(['later', 'already'])('kills every step when the signal fires %s', async (when) => {
    const start = () =>
      isWindows
        ? nodeTree({ children: [{ children: [{ count: 10 }] }] }, { detached })
        : actor('[ 10*[ say ready ] say ready ] say ready', { detached });
    const sibling = nodeTree({});
    const steps = [start(), start(), start(), start()];
    const pids = (await Promise.all(steps.map((step) => step.all('ready', 12)))).flat();
    await sibling.one('ready');

    const workflow = new AbortController();
    if (when === 'already') workflow.abort();
    const trees = steps.map((step) => track(step.child, { signal: workflow.signal }));
    workflow.abort();
    await Promise.all(trees.map((tree) => tree.wait()));
    expect(living(pids)).toEqual([]);
    expect(isAlive(sibling.pid)).toBe(true);
  });
});

describe('a server that ignores SIGTERM', () => {
  const scripts = {
    'as the root': 'ignore-term listen say server',
    'below a root that exits at once': '[ ignore-term listen say server ]',
  };
  for (const [where, script] of Object.entries(scripts)) {
    posixTest(`dies after the grace and frees its port, ${where}`, async () => {
      const tree = actor(script);
      const [server, port] = [await tree.one('server'), await tree.one('port')];
      const began = performance.now();
      const report = await killTree(tree.child, { graceMs: 1000 });
      const tookMs = performance.now() - began;

      expect(isAlive(server)).toBe(false);
      await new Promise((resolve, reject) => {
        const successor = createServer().once('error', reject);
        successor.listen(port, '127.0.0.1', () => successor.close(resolve));
      });
      expect(report.escalated).toBe(true);
      expect(outcomes(report)[server]).toBe('killed');
      expect(tookMs).toBeGreaterThanOrEqual(1000);
      // This is less than the default grace.
      expect(tookMs).toBeLessThan(atMost(1000));
    });
  }
});
