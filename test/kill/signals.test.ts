import { constants } from 'node:os';
import { expect, test } from 'vitest';
import { identify, sendSignal, signalGroup, signalTree } from '../../src/index.js';
import { actor, nodeTree, release } from '../support/fixtures.mjs';
import { isAlive, living, stateOf, until } from '../support/kernel.mjs';
import { namespaceTest, posixTest, rootTest } from '../support/needs.js';
import { outcomes } from '../support/report.js';
import { NEW_NAMESPACE, NOBODY, scenario } from '../support/scenario.js';

const { SIGHUP } = constants.signals;

/** What each of `pids` has recorded, once all have been let go and have exited. */
async function recorded(tree, pids) {
  pids.forEach(release);
  await tree.closed;
  return pids.map((pid) => tree.signalsOf(pid));
}

test('sendSignal reaches its one process, which is then gone', async () => {
  const tree = nodeTree({ children: [{ label: 'child' }] });
  const [row, child] = [identify(await tree.one('ready')), await tree.one('child')];
  expect([sendSignal(row, 0), isAlive(row.pid)]).toEqual(['sent', true]);
  expect(sendSignal(row)).toBe('sent');
  await tree.exited;
  expect([sendSignal(row), isAlive(child)]).toEqual(['gone', true]);
  sendSignal(child, 'SIGKILL');
});

posixTest('to sendSignal a zombie is gone', async () => {
  const pid = await actor('[ say zombie exit ]').one('zombie');
  await until(() => stateOf(pid) === 'Z');
  expect(sendSignal(pid)).toBe('gone');
});

posixTest('signalTree signals each member once and returns them, parents first', async () => {
  const tree = actor('record [ [ say c await exit ] say b await exit ] say a await exit');
  const pids = [await tree.one('a'), await tree.one('b'), await tree.one('c')];
  expect(signalTree([pids[2], pids[0]], 'SIGHUP').map(({ pid }) => pid)).toEqual(pids);
  await tree.all('signal', 3);
  expect(await recorded(tree, pids)).toEqual([[SIGHUP], [SIGHUP], [SIGHUP]]);
});

posixTest('signalGroup signals the group and no other descendant', async () => {
  const tree = actor(
    'record setsid [ setpgid say c await exit ] [ say b await exit ] say a await exit',
  );
  const pids = [await tree.one('a'), await tree.one('b'), await tree.one('c')];
  expect(signalGroup(tree.child, SIGHUP)).toBe('sent');
  await tree.all('signal', 2);
  expect(await recorded(tree, pids)).toEqual([[SIGHUP], [SIGHUP], []]);
});

for (const call of ['signalTree', 'signalGroup']) {
  rootTest(`${call} tries everyone, then throws for the one that was denied`, async () => {
    const tree = actor(`setsid [ uid 12345 say other ] uid ${NOBODY} [ say mine ] say mine`);
    const [other, mine] = [await tree.one('other'), await tree.all('mine', 2)];
    const errors = await scenario(
      ({ failureOf, input, ...api }) => {
        process.setuid(input.user);
        return Promise.all(
          [() => api[input.call](input.root), () => api.sendSignal(input.other)].map(failureOf),
        );
      },
      { input: { user: NOBODY, call, root: tree.pid, other } },
    );
    for (const error of errors) {
      expect(error).toMatchObject({ name: 'ProcessTreeKillError', code: 'EPERM', pid: other });
      expect(outcomes(error.report)[other]).toBe('denied');
    }
    await until(() => living(mine).length === 0);
    expect(isAlive(other)).toBe(true);
  });
}

namespaceTest('init, the caller, its ancestors and its group are never targets', async () => {
  const { codes, childLives } = await scenario(
    async (api) => {
      const child = await api.actor('say ready').one('ready');
      const calls = ['killTree', 'killTreeSync', 'killGroup', 'signalTree', 'signalGroup', 'track'];
      const attempts = [1, process.pid, process.ppid].flatMap((pid) =>
        calls.map((name) => () => api[name](pid)),
      );
      attempts.push(() => api.killTree([child, process.ppid], { includeRoot: false }));
      attempts.push(() => api.killGroup(process.pid, { includeRoot: false }));
      const errors = await Promise.all(attempts.map(api.failureOf));
      return {
        codes: [...new Set(errors.map(({ code }) => code))],
        childLives: api.isAlive(child),
      };
    },
    { under: [...NEW_NAMESPACE, 'sh', '-c', 'setsid "$@"; exit $?', 'sh'] },
  );
  expect({ codes, childLives }).toEqual({ codes: ['ERR_UNSAFE_TARGET'], childLives: true });
});

namespaceTest(
  'the caller may kill its descendants, and that does not reach its own session',
  async () => {
    const alive = await scenario(
      async ({ actor, isAlive, killTree, sendSignal, until }) => {
        const leaver = actor('[ say orphan ] exit');
        const orphan = await leaver.one('orphan');
        await leaver.exited;
        const child = await actor('say ready').one('ready');
        await killTree(process.pid, { includeRoot: false });

        let heard = false;
        process.once('SIGHUP', () => {
          heard = true;
        });
        sendSignal(process.pid, 'SIGHUP');
        await until(() => heard);
        return [isAlive(child), isAlive(orphan)];
      },
      { under: [...NEW_NAMESPACE, 'setsid'] },
    );
    expect(alive).toEqual([false, true]);
  },
);
