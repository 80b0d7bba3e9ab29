// result(), and the rest of what a tree says about itself: members, usage and limits.
import { once } from 'node:events';
import { constants } from 'node:os';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { spawnTree, track } from '../../src/index.js';
import { ACTOR, actor, listenTo, release } from '../support/fixtures.mjs';
import { isAlive, living, stateOf, until } from '../support/kernel.mjs';
import { linuxTest, posixTest } from '../support/needs.js';
import { EVERY_SETTING } from './settings.js';

const MB = 2 ** 20;

function start(script, options) {
  const tree = spawnTree(ACTOR, script.split(' '), { detached: true, ...options });
  return { tree, fixture: listenTo(tree.child) };
}

describe('result()', () => {
  test('of a command that leaves nothing', async () => {
    const tree = spawnTree(process.execPath, ['-e', 'process.exit(3)']);
    const result = await tree.result();
    expect(result).toEqual({
      exitCode: 3,
      signal: null,
      reason: 'exit',
      report: null,
      cpuTimeMs: expect.any(Number),
    });
    await tree.kill();
    expect(await tree.result()).toEqual(result);
  });

  posixTest('names the leftovers that had to be killed', async () => {
    const { tree, fixture } = start('[ ignore-term say left ] say ready await exit', {
      graceMs: 20,
    });
    const [left] = [await fixture.one('left'), release(await fixture.one('ready'))];
    const { report, ...rest } = await tree.result();
    expect(rest).toMatchObject({ exitCode: 0, reason: 'exit' });
    expect(report).toMatchObject({
      escalated: true,
      processes: [{ pid: left, outcome: 'killed' }],
    });
  });

  for (const reason of ['kill', 'timeout', 'abort']) {
    posixTest(`a command that traps SIGTERM and exits 0 still reads '${reason}'`, async () => {
      const abort = new AbortController();
      const options = { signal: abort.signal, timeout: reason === 'timeout' ? 1000 : 0 };
      const { tree, fixture } = start('hold-term say ready await-term exit', options);
      const result = tree.result(); // and so the AbortError needs no listener
      const pid = await fixture.one('ready');
      if (reason === 'kill') tree.kill();
      if (reason !== 'timeout') abort.abort();
      expect(await result).toMatchObject({
        exitCode: 0,
        reason,
        report: { processes: [{ pid, outcome: 'exited' }] },
      });
    });
  }

  posixTest('has the report of a kill that has yet to hear that it has worked', async () => {
    const { tree, fixture } = start('ignore-term say ready await exit');
    const [pid, keeper] = [await fixture.one('ready'), tree.root.ppid];
    const killed = tree.kill({ graceMs: 60_000 });
    release(pid);
    // The kill goes on only at the event loop's next turn, and the result needs none.
    while (isAlive(keeper));
    expect(tree.members()).toEqual([]);
    const { reason, report } = await tree.result();
    expect([reason, report]).toEqual(['kill', await killed]);
    expect(report.processes).toMatchObject([{ pid, outcome: 'exited' }]);
  });

  posixTest('and of one that goes on after a release, which wait() does not await', async () => {
    const abort = new AbortController();
    const script = '[ ignore-term say left await exit ] say ready';
    const { tree, fixture } = start(script, { signal: abort.signal, graceMs: 60_000 });
    const left = await fixture.one('left');
    const exited = new Promise((resolve) => tree.child.on('error', () => {}).once('exit', resolve));
    abort.abort();
    tree.release();
    await Promise.all([tree.wait(), exited]);
    release(left);
    const { report } = await tree.result();
    expect(report?.processes).toContainEqual(expect.objectContaining({ pid: left }));
    expect(isAlive(left)).toBe(false);
  });

  posixTest("with leftovers: 'wait', the command's exit is not what ends the tree", async () => {
    const { tree } = start('[ ] exit', { leftovers: 'wait', timeout: 1000 });
    const result = await tree.result();
    expect(result).toMatchObject({ exitCode: 0, reason: 'timeout', report: { processes: [{}] } });
  });

  posixTest('nor is a kill that spares the command', async () => {
    const { tree, fixture } = start('[ say child ] say ready await exit');
    const [, command] = [await fixture.one('child'), await fixture.one('ready')];
    await tree.kill({ includeRoot: false });
    release(command);
    expect(await tree.result()).toMatchObject({ exitCode: 0, reason: 'exit' });
  });

  posixTest('rejects if the command never started, or the kill failed', async () => {
    await expect(spawnTree('no-such-command').result()).rejects.toMatchObject({ code: 'ENOENT' });
    const aborted = spawnTree('true', { signal: AbortSignal.abort() });
    await expect(aborted.result()).rejects.toMatchObject({ name: 'AbortError' });

    const { tree, fixture } = start('ignore-term say ready', { escalate: false, graceMs: 10 });
    await fixture.one('ready');
    const outcomes = await Promise.allSettled([tree.result(), tree.kill()]);
    expect(outcomes).toMatchObject(Array(2).fill({ reason: { code: 'ETIMEDOUT' } }));
    await tree.kill({ escalate: true });
  });

  posixTest('rejects for a start that failed before it was called', async () => {
    const tree = spawnTree('no-such-command');
    await once(tree.child, 'error');
    await expect(tree.result()).rejects.toMatchObject({ code: 'ENOENT' });
  });
});

describe.each(EVERY_SETTING)('$name', ({ test }) => {
  test('once kill() or wait() resolves, the status is set, and stdin went after it', async (run) => {
    const statuses = await run(async ({ spawnTree, listenTo, ACTOR }) => {
      const statusAfter = async (end, ...args) => {
        const tree = spawnTree(...args);
        const status = () => tree.child.exitCode ?? tree.child.signalCode;
        const { stdin } = tree.child;
        const destroy = stdin.destroy.bind(stdin);
        const atDestroy = [];
        stdin.destroy = () => {
          atDestroy.push(status());
          return destroy();
        };
        await end(tree);
        return `${status()} ${atDestroy[0]}`;
      };
      const killRoot = async (tree) => {
        const spared = await listenTo(tree.child).one('spared');
        await tree.kill({ spare: ({ pid }) => pid === spared });
      };
      const all = Array.from({ length: 15 }, () => [
        statusAfter((tree) => tree.wait(), 'true'),
        statusAfter((tree) => tree.kill(), 'sleep', ['60']),
        statusAfter(killRoot, ACTOR, '[ say spared ]'.split(' ')),
      ]);
      return [...new Set(await Promise.all(all.flat()))];
    });
    expect(statuses).toEqual(['0 0', 'SIGTERM SIGTERM']);
  });

  test("the CPU of hundreds of brief children is the kernel's figure, and never falls", async (run) => {
    const seen = await run(async ({ spawnTree, ACTOR, require }) => {
      const script = 'for i in $(seq 200); do "$0" burn 10 exit; done; times; read line';
      const tree = spawnTree('bash', ['-c', script, ACTOR]);
      const samples = [];
      const timer = setInterval(() => samples.push(tree.usage().cpuTimeMs), 7);
      const lines = require('node:readline').createInterface({ input: tree.child.stdout });
      let [times, count] = ['', 0];
      for await (const line of lines) {
        times += ` ${line}`;
        if (++count === 2) break;
      }
      clearInterval(timer);
      const atEnd = tree.usage().cpuTimeMs;
      tree.child.stdin.end('\n');
      const { cpuTimeMs } = await tree.result();
      samples.push(atEnd, cpuTimeMs, tree.usage().cpuTimeMs);
      const kernel = [...times.matchAll(/m([\d.]+)s/g)].reduce((sum, [, s]) => sum + s * 1000, 0);
      const falls = samples.some((sample, i) => sample < samples[i - 1]);
      return { falls, ratios: [atEnd / kernel, cpuTimeMs / kernel] };
    });
    expect(seen).toEqual({ falls: false, ratios: Array(2).fill(expect.closeTo(1, 1)) });
  });
});

describe('members() and sendSignal()', () => {
  posixTest('members() has the columns that are asked for', async () => {
    const { tree, fixture } = start('[ say ready ] say ready');
    await fixture.all('ready', 2);
    const rows = tree.members({ include: ['argv', 'rssBytes'] });
    const row = { argv: expect.arrayContaining([ACTOR]), rssBytes: expect.any(Number) };
    expect(rows).toMatchObject([{ ...row, pid: tree.child.pid }, row]);
    expect(() => tree.members({ include: ['size'] })).toThrow(/options\.include\[0\]/);
    await tree.kill();
    expect(tree.members({ include: ['argv'] })).toEqual([]);
  });

  linuxTest('sendSignal() reaches each member once, daemons too, and pauses a job', async () => {
    const { tree, fixture } = start('record [ setsid [ say ready ] exit ] say ready', {
      graceMs: 0,
    });
    const pids = await fixture.all('ready', 2);
    await until(() => tree.members().length === 2);
    const reached = tree.sendSignal('SIGUSR2').map(({ pid }) => pid);
    expect(reached.toSorted()).toEqual(pids.toSorted());
    await until(() => pids.every((pid) => fixture.signalsOf(pid).length > 0));
    tree.sendSignal('SIGSTOP');
    await until(() => pids.every((pid) => stateOf(pid) === 'T'));
    tree.sendSignal('SIGCONT');
    await until(() => pids.every((pid) => fixture.signalsOf(pid).length > 1));
    const { SIGUSR2, SIGCONT } = constants.signals;
    for (const pid of pids) expect(fixture.signalsOf(pid)).toEqual([SIGUSR2, SIGCONT]);
    expect(() => tree.sendSignal('TERM')).toThrow(/SIGTERM/);
    await tree.kill();
    expect(tree.sendSignal()).toEqual([]);
  });
});

describe('usage()', () => {
  linuxTest('counts shared memory once, and the CPU of zombies and of dead daemons', async () => {
    const script =
      '[ burn 100 exit ] [ [ burn 100 say daemon exit ] exit ] touch 40 3*[ say ready ]';
    const { tree, fixture } = start(script);
    const [, daemon] = await Promise.all([fixture.all('ready', 3), fixture.one('daemon')]);
    // One that is reaped during a measurement is left out of it, so as not to count twice.
    await until(() => stateOf(daemon) === undefined);
    await until(() => tree.members().length === 4);
    const { processes, cpuTimeMs, footprintBytes } = tree.usage();
    expect([processes, Math.round(footprintBytes / (10 * MB))]).toEqual([4, 4]);
    expect(cpuTimeMs).toBeGreaterThan(180);
    await tree.kill();
    expect(tree.usage()).toMatchObject({ processes: 0, footprintBytes: 0 });
  });

  posixTest('a tracked tree keeps the CPU of an orphan that it saw', async () => {
    const fixture = actor(
      '[ burn 100 say one await exit ] [ say two await burn 100 say done ] await exit',
    );
    const tree = track(fixture.child);
    const [one, two] = [await fixture.one('one'), await fixture.one('two')];
    tree.members();
    release(fixture.pid);
    await fixture.exited;
    tree.usage();
    release(one);
    await until(() => stateOf(one) === undefined);
    release(two);
    await fixture.one('done');
    expect(tree.usage().cpuTimeMs).toBeGreaterThan(180);
    await tree.kill();
  });
});

describe('limits', () => {
  const PASSING = {
    footprintBytes: [30 * MB, '2*[ touch 20 ]'],
    cpuTimeMs: [150, '[ burn 100 exit ] [ burn 100 ]'],
    processes: [3, '3*[ ]'],
  };
  for (const [limit, [most, script]] of Object.entries(PASSING)) {
    const options = { limits: { [limit]: most }, pollMs: 20 };

    posixTest(`passing ${limit} kills a spawned tree, and is the reason`, async () => {
      const { tree, fixture } = start(script, options);
      expect(await tree.result()).toMatchObject({ reason: 'limit', limit, signal: 'SIGTERM' });
      await Promise.all([tree.wait(), fixture.closed]);
    });

    posixTest(`passing ${limit} kills a tracked tree, whose wait() rejects`, async () => {
      const fixture = actor(script);
      const failure = { code: 'ERR_TREE_LIMIT', limit, message: expect.stringContaining(limit) };
      await expect(track(fixture.child, options).wait()).rejects.toMatchObject(failure);
      expect(isAlive(fixture.pid)).toBe(false);
      await fixture.closed;
    });
  }

  linuxTest('a tree that is at its limits lives, though its RSS adds up to more', async () => {
    const limits = { processes: 4, footprintBytes: 40 * MB, cpuTimeMs: Number.POSITIVE_INFINITY };
    const { tree, fixture } = start('touch 20 3*[ say ready ]', { limits, pollMs: 5 });
    const pids = await fixture.all('ready', 3);
    // Two polls of this one, which share a timer with the first, show that the first was polled.
    await start('sleep 100 2*[ ]', { limits: { processes: 1 }, pollMs: 5 }).tree.result();
    expect(living(pids)).toEqual(pids);
    await tree.kill();
  });

  test.each([
    [{ limits: 5 }, '"options.limits" must be'],
    [{ limits: { memory: 1 } }, 'Unknown option "memory"'],
    [{ limits: { processes: 0 } }, 'options.limits.processes'],
    [{ limits: { footprintBytes: '1G' } }, 'options.limits.footprintBytes'],
    [{ limits: { cpuTimeMs: Number.NaN } }, 'options.limits.cpuTimeMs'],
    [{ lingerMs: -1 }, 'options.lingerMs'],
    [{ killOnSignal: 'SIGINT' }, 'options.killOnSignal'],
  ])('%j is refused', (options, words) => {
    expect(() => spawnTree(process.execPath, ['--version'], options)).toThrow(words);
  });
});

test('encoding is ignored, as spawn ignores it', async () => {
  const { child } = spawnTree(process.execPath, ['--version'], { encoding: 'utf8' });
  expect((await text(child.stdout)).trim()).toBe(process.version);
});

posixTest(
  'the CPU time of a tree that was released before its end is unknown, not zero',
  async () => {
    const tree = spawnTree(ACTOR, '[ say leftover ] say command await burn 30 exit'.split(' '));
    const fixture = listenTo(tree.child);
    const [command] = await Promise.all([fixture.one('command'), fixture.one('leftover')]);
    const result = tree.result();
    tree.release();
    process.kill(command, 'SIGUSR1');
    expect(await result).toMatchObject({ exitCode: 0, cpuTimeMs: null });
  },
);
