// usageAsync() and limits, which measure a tree off the main thread.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { contain, spawnTree, track } from '../../src/index.js';
import { currentSystem } from '../../src/system/current.js';
import { ACTOR, actor, listenTo, NODE_TREE, release } from '../support/fixtures.mjs';
import { isAlive, stateOf, until } from '../support/kernel.mjs';
import { isLinux, linuxTest, posixTest, rootTest } from '../support/needs.js';
import { NEW_NAMESPACE, scenario } from '../support/scenario.js';
import { atMost } from '../support/time.mjs';
import { makeFolder } from './settings.js';

const MB = 2 ** 20;

/** Each starts a command, and returns its tree and its ChildProcess. */
const OWNERS = {
  spawnTree(command, args, options) {
    const tree = spawnTree(command, args, options);
    return { tree, child: tree.child };
  },
  track(command, args, options) {
    const child = spawn(command, args);
    return { tree: track(child, options), child };
  },
  contain(command, args, options) {
    const tree = contain(command, args, options);
    const child = spawn(tree.command, tree.args);
    tree.attach(child);
    return { tree, child };
  },
};

function spyOnSystem(method) {
  const spy = vi.spyOn(currentSystem(), method);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

/** Returns a function that lists the slow columns which the main thread has read since. */
function spyOnMainThread() {
  const spies = [spyOnSystem('read'), ...(isLinux ? [spyOnSystem('openSampler')] : [])];
  return () =>
    spies
      .flatMap((spy) => spy.mock.calls.flatMap(([query]) => query.columns ?? []))
      .filter((column) => column === 'footprintBytes' || column === 'chargeBytes');
}

/** Has the next read in the background wait for `action`, before or after it is made. */
function aroundNextRead({ before, after }, isWanted = () => true) {
  const system = currentSystem();
  const readAsync = system.readAsync.bind(system);
  const spy = spyOnSystem('readAsync').mockImplementation(async (query) => {
    if (!isWanted(query)) return readAsync(query);
    spy.mockRestore();
    await before?.();
    const reading = await readAsync(query);
    await after?.();
    return reading;
  });
}

for (const [name, own] of Object.entries(OWNERS)) {
  test(`under ${name} it gives what usage() gives, also once the tree has ended`, async () => {
    const { tree, child } = own(process.execPath, [NODE_TREE, '{}'], { graceMs: 0 });
    await listenTo(child).one('ready');
    const slowReads = spyOnMainThread();
    const usage = await tree.usageAsync();
    expect(slowReads()).toEqual([]);
    const now = tree.usage();
    expect(slowReads()).toContain('footprintBytes');
    expect(Object.keys(usage)).toEqual(Object.keys(now));
    expect(usage.processes).toBe(now.processes);
    expect(usage.cpuTimeMs).toBeGreaterThan(0);
    expect(usage.cpuTimeMs).toBeLessThanOrEqual(now.cpuTimeMs);
    expect(usage.footprintBytes).toBeGreaterThanOrEqual(now.footprintBytes / 4);

    aroundNextRead({ before: () => tree.kill() });
    const last = await tree.usageAsync();
    expect(last).toMatchObject({ processes: 0, footprintBytes: 0 });
    expect(last.cpuTimeMs).toBeGreaterThanOrEqual(now.cpuTimeMs);
    expect(await tree.usageAsync()).toEqual(tree.usage());
  });
}

posixTest('calls that are made together let the event loop turn between them', async () => {
  const fixtures = Array.from({ length: 5 }, () => actor('say ready'));
  const trees = (await Promise.all(fixtures.map((it) => it.one('ready')))).map((pid) => track(pid));
  const reads = spyOnSystem('readAsync');
  const begun = () => reads.mock.calls.filter(([{ columns }]) => columns.includes('cpuTimeMs'));
  const usages = Promise.all(trees.map((tree) => tree.usageAsync()));
  const counts = new Set();
  for (; !counts.has(5); await new Promise(setImmediate)) counts.add(begun().length);
  expect([...counts]).toEqual([0, 1, 2, 3, 4, 5]);
  await usages;
  for (const tree of trees) tree.release();
});

linuxTest('a tree whose members all hand over during the read is not empty', async () => {
  const { tree, child } = OWNERS.spawnTree(ACTOR, 'say old await [ say new ] exit'.split(' '), {
    leftovers: 'wait',
  });
  const fixture = listenTo(child);
  const old = await fixture.one('old');
  aroundNextRead({
    before() {
      release(old);
      return Promise.all([fixture.one('new'), fixture.exited]);
    },
  });
  expect((await tree.usageAsync()).processes).toBe(1);
  await tree.kill();
});

posixTest("a tree that is released during a limit's check is left alone", async () => {
  const fixture = actor('[ say ready ]');
  await fixture.one('ready');
  const tree = track(fixture.child, { limits: { processes: 1 }, pollMs: 5 });
  await new Promise((resolve) => {
    const after = () => resolve(tree.release());
    aroundNextRead({ after }, ({ columns }) => columns.includes('footprintBytes'));
  });
  await new Promise(setImmediate);
  await tree.wait();
  expect(isAlive(fixture.pid)).toBe(true);
});

posixTest("a job that starts during a limit's check does not pay for the last one", async () => {
  const runner = actor('[ say old [ say old ] ] await [ say next ]');
  const old = await runner.all('old', 2);
  const tree = track(runner.child, { includeRoot: false, limits: { processes: 1 }, pollMs: 5 });
  onTestFinished(() => tree.release());
  const after = async () => {
    release(runner.pid);
    await runner.one('next');
    tree.members();
  };
  aroundNextRead({ after }, ({ columns }) => columns.includes('footprintBytes'));
  await until(() => !old.some(isAlive));
  expect(stateOf(await runner.one('next'))).toMatch(/[RST]/);
});

posixTest('checks of limits that never pause still let the program end', async () => {
  const program = `const { track } = require('proctable');
    const trees = process.argv.slice(1).map((pid) =>
      track(Number(pid), { limits: { footprintBytes: ${40 * MB} }, pollMs: 1 }));
    setTimeout(() => {}, 100);`;
  // Their resident sizes add up to more than the limit, so on Linux each poll leads to a check.
  const trees = Array.from({ length: 8 }, () => actor('touch 12 4*[ say ready ]'));
  await Promise.all(trees.map((it) => it.all('ready', 4)));
  const owner = spawn(process.execPath, ['-e', program, ...trees.map(({ pid }) => `${pid}`)]);
  onTestFinished(() => owner.kill('SIGKILL'));
  expect(await once(owner, 'exit')).toEqual([0, null]);
});

posixTest(
  'a monitor of 50 trees that come and go makes no slow read on the main thread',
  async () => {
    const BURN_MS = 20;
    const script = `[ burn ${BURN_MS} say burnt await exit ] [ touch 4 say ready ] reap`.split(' ');
    const slowReads = spyOnMainThread();

    /** Samples a tree twice at once at each turn of its life, while its limits are polled. */
    async function live(own, isRunaway) {
      const limits = { footprintBytes: (isRunaway ? 32 : 1024) * MB };
      const words = isRunaway
        ? [...script.slice(0, -1), '[', 'say', 'greedy', 'await', 'touch', '48', ']', 'reap']
        : script;
      const { tree, child } = own(ACTOR, words, { limits, pollMs: 20 });
      const fixture = listenTo(child);
      const samples = [];
      const sample = async () => samples.push(await tree.usageAsync());
      const during = async (event) => {
        await Promise.all([sample(), sample(), event()]);
        await sample();
        return samples.at(-1);
      };
      const started = () =>
        Promise.all(
          ['burnt', 'ready', ...(isRunaway ? ['greedy'] : [])].map((it) => fixture.one(it)),
        );
      const full = await during(started);
      const [burnt, , greedy] = await started();
      const fewer = await during(() => {
        release(burnt);
        return until(() => !isAlive(burnt));
      });
      const ended = await during(() => {
        if (!isRunaway) return tree.kill();
        release(greedy);
        return tree.wait().catch(({ code }) => expect(code).toBe('ERR_TREE_LIMIT'));
      });

      const extra = Number(isRunaway);
      expect([full, fewer, ended].map((it) => it.processes)).toEqual([3 + extra, 2 + extra, 0]);
      expect(full.footprintBytes).toBeGreaterThan(4 * MB);
      const times = samples.map((it) => it.cpuTimeMs);
      expect(times).toEqual(times.toSorted((a, b) => a - b));
      expect(full.cpuTimeMs).toBeGreaterThan(0.9 * BURN_MS);
    }

    const owners = Object.values(OWNERS);
    await Promise.all(
      Array.from({ length: 50 }, async (_, slot) => {
        await live(owners[slot % 3], slot < 3);
        await live(owners[(slot + 1) % 3], false);
      }),
    );
    expect(slowReads()).toEqual([]);
  },
  atMost(30_000),
);

for (const reader of ['usageAsync', 'limits']) {
  rootTest(`the event loop turns while ${reader} is stuck in the kernel`, async () => {
    const outcome = await scenario(
      async ({ actor, input: { reader, fifo }, require, track }) => {
        const { execFileSync } = require('node:child_process');
        const { open } = require('node:fs/promises');
        const [stuck, other] = [actor('touch 8 say ready'), actor('say ready')];
        await Promise.all([stuck.one('ready'), other.one('ready')]);
        const rollup = `/proc/${stuck.pid}/smaps_rollup`;
        execFileSync('mkfifo', [fifo]);
        execFileSync('mount', ['--bind', fifo, rollup]);

        const tree = track(
          stuck.pid,
          reader === 'limits' ? { limits: { footprintBytes: 2 ** 22 } } : {},
        );
        const answer =
          reader === 'limits'
            ? tree.wait().catch((error) => error.limit)
            : tree.usageAsync().then((usage) => usage.footprintBytes);
        // This opens once the addon has opened the other end, whose read lasts until we close ours.
        const writer = await open(fifo, 'w');
        const meanwhile = (await track(other.pid).usageAsync()).processes;
        execFileSync('umount', ['--lazy', '--no-canonicalize', rollup]);
        await writer.write('Pss: 9000 kB\nPss_Anon: 9000 kB\n');
        await writer.close();
        return [meanwhile, await answer];
      },
      { under: NEW_NAMESPACE, input: { reader, fifo: `${makeFolder()}/fifo` } },
    );
    expect(outcome).toEqual([1, reader === 'limits' ? 'footprintBytes' : 9000 * 1024]);
  });
}
