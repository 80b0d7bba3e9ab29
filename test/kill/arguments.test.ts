// Bad input gets an error that names it, and nothing is signalled.
import { describe, expect, test } from 'vitest';
import * as exported from '../../src/index.js';
import { failureOf } from '../support/failure.mjs';
import { nodeTree } from '../support/fixtures.mjs';
import { isAlive } from '../support/kernel.mjs';
import { namespaceTest } from '../support/needs.js';

const api = { ...exported };

const TYPE = { name: 'TypeError', code: 'ERR_INVALID_ARG_TYPE' };
const VALUE = { name: 'TypeError', code: 'ERR_INVALID_ARG_VALUE' };
const RANGE = { name: 'RangeError', code: 'ERR_OUT_OF_RANGE' };
const SIGNAL = { name: 'TypeError', code: 'ERR_UNKNOWN_SIGNAL' };

const TAKE_A_TARGET = [
  ...['identify', 'status', 'sendSignal', 'signalGroup', 'groupStatus', 'signalTree'],
  ...['waitForExit', 'killTree', 'killTreeSync', 'killGroup', 'track'],
];

async function expectRefusal(call, kind, naming) {
  expect(await failureOf(call)).toMatchObject({ ...kind, message: expect.stringMatching(naming) });
}

describe.for(TAKE_A_TARGET)('%s', (name) => {
  namespaceTest('refuses PIDs that mean a group, everyone or nothing', async () => {
    for (const pid of [0, -0, -1, -process.pid, 1.5, Number.NaN, 2 ** 31, 2 ** 32 + 1, 1 / 0]) {
      await expectRefusal(() => api[name](pid), RANGE, /"(target|leader)"/);
      await expectRefusal(() => api[name]({ pid }), RANGE, /\.pid"/);
    }
  });

  test('refuses what is no target', async () => {
    const notTargets = [
      undefined,
      null,
      true,
      5n,
      () => {},
      Promise.resolve(5),
      new Set([5]),
      { PID: 5 },
      { pid: '5' },
    ];
    for (const target of notTargets)
      await expectRefusal(() => api[name](target), TYPE, /"(target|leader)/);
    await expectRefusal(() => api[name]('2147483647'), VALUE, /pass a PID as a number/);
  });

  test('never drops an identity in silence', async () => {
    const pid = 2 ** 31 - 1;
    for (const startToken of [undefined, null, 5]) {
      await expectRefusal(() => api[name]({ pid, startToken }), TYPE, /startToken/);
    }
    await expectRefusal(
      () => api[name]({ pid, startToken: 'pt1:2147483646:1::' }),
      VALUE,
      /startToken/,
    );
  });
});

test('bad options, signals and further targets leave a good target alive', async () => {
  const pid = await nodeTree({}, { detached: true }).one('ready');
  const options = [
    [{ grace: 1 }, VALUE, /Unknown option "grace".*graceMs/],
    ['SIGKILL', TYPE, /"options"/],
    [null, TYPE, /"options"/],
    [AbortSignal.abort(), TYPE, /"options"/],
    [{ graceMs: -1 }, RANGE, /graceMs/],
    [{ graceMs: Number.NaN }, RANGE, /graceMs/],
    [{ confirmMs: '1' }, TYPE, /confirmMs/],
    [{ escalate: 0 }, TYPE, /escalate/],
    [{ includeRoot: 'no' }, TYPE, /includeRoot/],
    [{ trustGroup: 1 }, TYPE, /trustGroup/],
    [{ order: 'random' }, VALUE, /order.*leaves-first/],
    [{ spare: [] }, TYPE, /spare/],
    [{ force: true }, TYPE, /force/],
    [{ killSignal: 'term' }, SIGNAL, /Did you mean 'SIGTERM'/],
    [{ killSignal: 'constructor' }, SIGNAL, /killSignal/],
    [{ killSignal: 0 }, VALUE, /killSignal/],
    [{ killSignal: 'SIGKILL', escalate: false }, VALUE, /escalate/],
  ];
  for (const name of ['killTree', 'killTreeSync', 'killGroup', 'track']) {
    for (const [bad, kind, naming] of options)
      await expectRefusal(() => api[name](pid, bad), kind, naming);
  }
  for (const name of ['sendSignal', 'signalGroup', 'signalTree']) {
    for (const signal of ['SIGNOPE', -9, 1.5, 999])
      await expectRefusal(() => api[name](pid, signal), SIGNAL, /"signal"/);
    await expectRefusal(() => api[name](pid, {}), TYPE, /"signal"/);
  }
  await expectRefusal(() => api.killTree([pid, 'x', null]), TYPE, /target\[2\]/);
  await expectRefusal(() => api.killTree(pid, { spare: async () => false }), VALUE, /spare/);
  await expectRefusal(() => api.waitForExit(pid, { timeout: 1 }), VALUE, /timeout/);
  expect(isAlive(pid)).toBe(true);
});

test('reads refuse bad options too', async () => {
  await expectRefusal(() => api.snapshot({ include: ['cpu'] }), VALUE, /include\[0\].*cpuTimeMs/);
  await expectRefusal(() => api.snapshotAsync({ include: 'argv' }), TYPE, /include/);
  await expectRefusal(() => api.snapshot({ pids: [1, 0] }), RANGE, /pids\[1\]/);
  await expectRefusal(() => api.createSampler({ pids: [0] }), RANGE, /pids\[0\]/);
  await expectRefusal(() => api.createSampler({ maxHandles: -1 }), RANGE, /maxHandles/);
  await expectRefusal(() => api.watch({ intervalMs: 0 }), RANGE, /intervalMs/);
});

test('a message cannot carry control characters to a terminal', async () => {
  const { message } = await failureOf(() => api.identify(`\u001b[2J\u009b${'x'.repeat(10_000)}`));
  expect(message).toMatch(/^[ -~]{1,300}$/);
});
