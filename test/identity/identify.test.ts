import { spawn } from 'node:child_process';
import { expect, test } from 'vitest';
import {
  capabilities,
  identify,
  killTree,
  ProcessTableError,
  sendSignal,
  snapshot,
  status,
} from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { ACTOR, actor, nodeTree, release } from '../support/fixtures.mjs';
import { isAlive, stateOf, until } from '../support/kernel.mjs';
import { hasPidfds, linuxTest, namespaceTest, posixTest } from '../support/needs.js';
import { reusePid } from '../support/pids.mjs';
import { outcomes } from '../support/report.js';
import { NEW_NAMESPACE, scenario } from '../support/scenario.js';

test('every form of target gives the row of the table', async () => {
  const { child } = nodeTree({});
  const row = snapshot().get(child.pid);
  const { pid, startToken } = row;
  for (const target of [
    pid,
    child,
    { pid },
    row,
    startToken,
    { pid, startToken },
    { startToken },
  ]) {
    expect(identify(target)).toMatchObject({ pid, startToken, startTime: row.startTime });
    expect(status(target)).toBe('alive');
  }
});

test('a token does not depend on the reader, its locale, its time zone or its clock', async () => {
  const env = { TZ: 'Pacific/Chatham', LC_ALL: 'tr_TR.UTF-8' };
  const token = await scenario(
    ({ identify, input }) => {
      Date.now = () => 0;
      return identify(input).startToken;
    },
    { env, input: process.pid },
  );
  expect(token).toBe(identify(process.pid).startToken);
});

posixTest(
  'a token survives exec, and follows its process from alive to zombie to gone',
  async () => {
    const parent = actor(`[ say first await exec ${ACTOR} say second await exit ] await exit`);
    const { pid, startToken } = identify(await parent.one('first'));
    release(pid);
    await parent.one('second');
    expect(status(startToken)).toBe('alive');

    release(pid);
    await until(() => stateOf(pid) === 'Z');
    expect(status(startToken)).toBe('zombie');
    expect(identify(pid)).toMatchObject({ startToken, zombie: true });

    release(parent.pid);
    await until(() => stateOf(pid) === undefined);
    expect([status(startToken), identify(startToken)]).toEqual(['gone', null]);
  },
);

namespaceTest(
  'whoever holds the PID of an exited child or an old token is a stranger',
  async () => {
    const old = actor('say ready await exit');
    const row = identify(await old.one('ready'));
    release(old.pid);
    const newcomer = await reusePid(old.pid, () => actor('say ready'));
    for (const target of [row, old.child]) {
      expect([status(target), identify(target), sendSignal(target, 'SIGKILL')]).toEqual([
        'reused',
        null,
        'reused',
      ]);
      const report = await killTree(target);
      expect(outcomes(report)).toEqual({ [old.pid]: 'reused' });
      expect(outcomes(await killTree(report.processes))).toEqual({ [old.pid]: 'reused' });
    }
    expect(status(old.pid)).toBe('alive');
    expect(isAlive(newcomer.pid)).toBe(true);
  },
);

test('a failed spawn is gone', async () => {
  const child = spawn('proctable-no-such-program').on('error', () => {});
  expect([status(child), identify(child), sendSignal(child)]).toEqual(['gone', null, 'gone']);
  expect((await killTree(child)).processes).toEqual([]);
});

test('a token that cannot be read is unknown, and stops a kill before it starts', async () => {
  const [pid, other] = await Promise.all([nodeTree({}).one('ready'), nodeTree({}).one('ready')]);
  const future = identify(pid).startToken.replace('pt1', 'pt9');
  for (const target of [future, { pid, startToken: future }, '']) {
    expect(status(target)).toBe('unknown');
    expect(() => identify(target)).toThrow(ProcessTableError);
    for (const call of [() => killTree([other, target]), () => sendSignal(target)]) {
      expect(await failureOf(call)).toMatchObject({
        name: 'ProcessTreeKillError',
        code: 'EUNVERIFIED',
      });
    }
  }
  expect(() => identify(`${identify(pid).startToken}\n`)).toThrow(/Trim/);
  expect([isAlive(pid), isAlive(other)]).toEqual([true, true]);
});

posixTest('a token from another boot is gone, whoever has its PID and group now', async () => {
  const pid = await actor('setsid [ ] say ready').one('ready');
  const token = identify(pid).startToken.replace(/[0-9a-f]{32}/, '0'.repeat(32));
  expect(status(token)).toBe('gone');
  expect(outcomes(await killTree(token, { trustGroup: true }))).toEqual({ [pid]: 'gone' });
  expect(isAlive(pid)).toBe(true);
});

namespaceTest('a token from another namespace of this boot is foreign', async () => {
  const token = await scenario(({ identify }) => identify(process.pid).startToken, {
    under: NEW_NAMESPACE,
  });
  expect(status(token)).toBe('foreign');
  expect(await failureOf(() => killTree(token))).toMatchObject({
    code: 'EUNVERIFIED',
    message: expect.stringContaining('namespace'),
  });
});

linuxTest('capabilities says whether signals go through handles', () => {
  expect(capabilities()).toEqual({ available: true, raceFreeSignals: hasPidfds });
});
