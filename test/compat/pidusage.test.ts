import { spawnSync } from 'node:child_process';
import { setTimeout as pause } from 'node:timers/promises';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { failureOf } from '../support/failure.mjs';
import { actor, nodeTree, release } from '../support/fixtures.mjs';
import { openDescriptors, stateOf, until } from '../support/kernel.mjs';
import { isLinux, linuxTest, namespaceTest, posixTest, rootTest } from '../support/needs.js';
import { reusePid } from '../support/pids.mjs';
import { NOBODY, scenario, withHidepid } from '../support/scenario.js';
import {
  callbackOf,
  mixedTree,
  NO_SUCH_PID,
  pretendPlatform,
  require,
  withApi,
} from './support.js';

const pidusage = require('proctable/pidusage');
const original = require('pidusage');

const NOT_FOUND = { message: 'No matching pid found', code: 'ENOENT' };

afterEach(() => {
  pidusage.clear();
  original.clear();
  vi.unstubAllEnvs();
});

/** Has been sampled once, and has then burnt 200 ms. */
async function sampledThenBusy(sample) {
  const worker = actor('say ready await burn 200 say done');
  await sample(await worker.one('ready'));
  release(worker.pid);
  return worker.one('done');
}

test('measures a process, and several', async () => {
  const pid = await nodeTree({}).one('ready');
  const stat = await pidusage(pid);
  expect(stat).toMatchObject({ pid, ppid: process.pid });
  expect(stat.memory).toBeGreaterThan(2 ** 20);
  expect(stat.ctime).toBeGreaterThan(0);
  expect(Math.abs(stat.timestamp - Date.now())).toBeLessThan(5000);
  expect(await pidusage([String(pid), process.pid])).toMatchObject({
    [pid]: { pid },
    [process.pid]: { pid: process.pid },
  });
});

describe('answers as the original does', () => {
  linuxTest('for processes at rest, a zombie among them', async () => {
    const { pids } = await mixedTree();
    pids.push(await actor('touch 16 burn 50 say ready').one('ready'));
    await until(() => stateOf(pids.at(-1)) === 'S');
    const [before, ours, after] = [
      await original([...pids]),
      await pidusage(pids),
      await original([...pids]),
    ];
    expect(Object.keys(ours)).toEqual(Object.keys(before));
    for (const pid of pids) {
      const { elapsed, timestamp, ctime, ...exact } = before[pid];
      expect(Object.keys(ours[pid])).toEqual(Object.keys(before[pid]));
      expect(ours[pid]).toMatchObject(exact);
      // The original's clocks have ticks of 10 ms. It rounds user and system time down to one each.
      expect(ours[pid].ctime).toBeGreaterThanOrEqual(ctime);
      expect(ours[pid].ctime).toBeLessThanOrEqual(ctime + 20);
      expect(ours[pid].elapsed).toBeGreaterThan(elapsed - 25);
      expect(ours[pid].elapsed).toBeLessThan(after[pid].elapsed + 25);
    }
  });

  linuxTest('for the CPU used since the previous call', async () => {
    const calls = [pidusage, original];
    const first = [];
    const pid = await sampledThenBusy(async (pid) => {
      for (const call of calls) first.push(await call(pid));
    });
    for (const [index, call] of calls.entries()) {
      const { cpu, elapsed } = await call(pid);
      const usedMs = (cpu / 100) * (elapsed - first[index].elapsed);
      expect(first[index].cpu).toBe(0);
      expect(Math.abs(usedMs - 200)).toBeLessThan(40);
    }
  });

  test.each([[[]], [null], [[null]], [['invalid']], [-1], [[process.pid, -1]]])(
    'for the bad argument %j',
    async (pids) => {
      const theirs = await callbackOf(original, structuredClone(pids));
      expect(await callbackOf(pidusage, pids)).toEqual(theirs);
      expect(await failureOf(() => pidusage(pids))).toEqual(theirs.given[0]);
    },
  );

  linuxTest('for missing processes', async () => {
    for (const pids of [NO_SUCH_PID, 0, 2 ** 40, [NO_SUCH_PID], [NO_SUCH_PID, NO_SUCH_PID]]) {
      expect(await callbackOf(pidusage, pids)).toEqual(await callbackOf(original, pids));
      expect(await failureOf(() => pidusage(pids))).toMatchObject(NOT_FOUND);
    }
    for (const call of [pidusage, original]) {
      expect(await call([NO_SUCH_PID, 0])).toEqual({ 0: null, [NO_SUCH_PID]: null });
      expect(await callbackOf(call, [NO_SUCH_PID, process.pid], {})).toMatchObject({
        given: [null, { [NO_SUCH_PID]: null, [process.pid]: { pid: process.pid } }],
        atOnce: false,
      });
    }
  });

  posixTest('for missing processes with `usePs`', async () => {
    const gone = spawnSync('true').pid;
    vi.stubEnv('PIDUSAGE_USE_PS', 'TRUE');
    for (const call of [pidusage, original]) {
      expect(Object.keys(await call([gone, process.pid]))).toEqual([String(process.pid)]);
      expect(await failureOf(() => call([gone, gone], { usePs: true }))).toMatchObject(NOT_FOUND);
    }
  });
});

posixTest(
  'on macOS the first sample is the average, and missing processes are left out',
  async () => {
    const pid = await actor('burn 100 say ready').one('ready');
    pretendPlatform('darwin');
    const stats = await pidusage([pid, NO_SUCH_PID]);
    expect(Object.keys(stats)).toEqual([String(pid)]);
    expect(stats[pid].cpu).toBeCloseTo((100 * stats[pid].ctime) / stats[pid].elapsed, -0.5);
    expect(await failureOf(() => pidusage([0, NO_SUCH_PID]))).toMatchObject(NOT_FOUND);
  },
);

describe('the history', () => {
  linuxTest('is dropped by clear()', async () => {
    const pid = await sampledThenBusy(pidusage);
    pidusage.clear();
    expect((await pidusage(pid)).cpu).toBe(0);
  });

  linuxTest('lasts for `maxage`, or PIDUSAGE_MAXAGE', async () => {
    const cpuAfter = async (options) => {
      const pid = await sampledThenBusy((pid) => pidusage(pid, options));
      return (await pidusage(pid, options)).cpu;
    };
    expect(await cpuAfter({ maxage: 50 })).toBe(0);
    expect(await cpuAfter({ maxage: 0 })).toBe(0);
    vi.stubEnv('PIDUSAGE_MAXAGE', '50');
    expect(await cpuAfter()).toBe(0);
    expect(await cpuAfter({ maxage: 60_000 })).toBeGreaterThan(0);
  });

  linuxTest('serves a poll that comes every `maxage`, and so a little late', async () => {
    // A drop-in takes its clock when it is loaded.
    const { uptime } = process;
    let skipped = 0;
    process.uptime = () => uptime() + skipped;
    const polled = withApi('pidusage', () => ({}));
    process.uptime = uptime;
    const pid = await sampledThenBusy(polled);
    skipped = 61;
    const { cpu } = await polled(pid);
    expect(cpu).toBeLessThan(1);
    expect(cpu).toBeGreaterThan(0);
  });

  test('does not keep the event loop alive', () => {
    const script = `require(${JSON.stringify(require.resolve('proctable/pidusage'))})(process.pid)`;
    expect(spawnSync(process.execPath, ['-e', script], { timeout: 20_000 }).status).toBe(0);
  });
});

test('a loop of calls lets timers run', async () => {
  let fired = false;
  pause(1).then(() => {
    fired = true;
  });
  for (let calls = 0; calls < 10_000 && !fired; calls++) await pidusage(process.pid);
  expect(fired).toBe(true);
});

test('usage that the system withholds is an error, and not zero', async () => {
  const withheld = withApi('pidusage', ({ snapshot, ProcessTable }) => ({
    snapshot: (options) =>
      ProcessTable.from(snapshot(options).rows.map((row) => ({ ...row, cpuTimeMs: null }))),
  }));
  expect(await failureOf(() => withheld(process.pid))).toMatchObject({ code: 'EPERM' });
});

describe('unlike the original', () => {
  test("leaves the caller's array alone", async () => {
    const pids = [String(process.pid)];
    await pidusage(pids);
    expect(pids).toEqual([String(process.pid)]);
  });

  linuxTest('holds no descriptor', async () => {
    const { pids } = await mixedTree();
    const held = () =>
      openDescriptors().filter((path) => pids.some((pid) => path.startsWith(`/proc/${pid}/`)));
    await pidusage(process.pid);
    const before = openDescriptors().length;
    await pidusage(pids);
    expect(openDescriptors().length).toBeLessThanOrEqual(before);
    await original([...pids]);
    expect(held()).toHaveLength(pids.length);
  });

  test('a sampled process that has exited is missing like any other', async () => {
    const worker = nodeTree({ exitOnInput: true });
    await pidusage(await worker.one('ready'));
    if (isLinux) await original(worker.pid);
    worker.child.stdin.write('\n');
    await worker.exited;
    expect(await failureOf(() => pidusage(worker.pid))).toMatchObject(NOT_FOUND);
    if (isLinux) expect((await failureOf(() => original(worker.pid))).code).toBe('ESRCH');
  });

  namespaceTest('a reused PID starts afresh', async () => {
    const first = actor('say ready await exit');
    await pidusage(await first.one('ready'));
    release(first.pid);
    const second = await reusePid(first.pid, () => actor('burn 100 say ready'));
    const { cpu, ctime } = await pidusage(await second.one('ready'));
    expect([cpu, ctime > 0]).toEqual([0, true]);
  });

  rootTest('a hidden process is not a missing one', async () => {
    const codes = await scenario(
      async ({ require, failureOf, input }) => {
        const pidusage = require('proctable/pidusage');
        process.setgroups([]);
        process.setgid(input);
        process.setuid(input);
        const codeOf = async (pids) => (await failureOf(() => pidusage(pids))).code;
        return [await codeOf(1), await codeOf([1, process.pid]), await codeOf(30_000)];
      },
      { under: withHidepid(2), input: NOBODY },
    );
    expect(codes).toEqual(['EACCES', 'EACCES', 'ENOENT']);
  });
});
