// What a tree makes of things that happen together, or twice.
import { describe, expect } from 'vitest';
import { linuxTest, posixTest, rootTest } from '../support/needs.js';
import { NOBODY, scenario } from '../support/scenario.js';
import { atMost } from '../support/time.mjs';
import { copyPackage, EVERY_SETTING, WITH_SUBREAPER } from './settings.js';

describe.each(EVERY_SETTING)('$name', ({ test }) => {
  for (const call of ['killTree', 'killTreeSync']) {
    test(`${call} kills a tree in an array as a tree`, async (run) => {
      const outcome = await run(
        async (tools) => {
          const { spawnTree, listenTo, actor, ACTOR, living, input } = tools;
          const script = '[ name precious say spared ] record say ready'.split(' ');
          const spare = ({ name }) => name === 'precious';
          const tree = spawnTree(ACTOR, script, { spare, graceMs: 300 });
          const [fixture, other] = [listenTo(tree.child), actor('say ready')];
          const pids = [await fixture.one('ready'), await other.one('ready')];
          const spared = await fixture.one('spared');
          const { processes } = await tools[input.call]([tree, other.child, tree.child, tree]);
          const { reason } = await tree.result();
          const left = living([...pids, spared]).map((pid) => pid === spared);
          await tree.kill({ spare: () => false });
          await fixture.closed;
          const outcomes = processes.map(({ outcome }) => outcome).sort();
          return { left, reason, outcomes, signals: fixture.signalsBesideThaws(pids[0]) };
        },
        { call },
      );
      expect(outcome).toEqual({
        left: [true],
        reason: 'kill',
        outcomes: ['exited', 'killed', 'spared'],
        signals: [15],
      });
    });
  }

  test('a tree needs no listener of its child', async (run) => {
    const outcome = await run(async ({ spawnTree, listenTo, release, ACTOR, living }) => {
      const tree = spawnTree(ACTOR, '[ say leftover ] say ready await exit'.split(' '));
      const fixture = listenTo(tree.child);
      const [leftover, command] = [await fixture.one('leftover'), await fixture.one('ready')];
      tree.members();
      tree.child.removeAllListeners();
      release(command);
      const { reason, exitCode } = await tree.result();
      return { reason, exitCode, left: living([leftover]) };
    });
    expect(outcome).toEqual({ reason: 'exit', exitCode: 0, left: [] });
  });

  test('a command that exits during a kill which leaves it alone loses its leftovers', async (run) => {
    const outcome = await run(async ({ spawnTree, listenTo, release, ACTOR, living }) => {
      const script = '[ hold-term say slow await-term say asked await exit ] [ say other ]';
      const tree = spawnTree(ACTOR, `${script} say ready await exit`.split(' '));
      const fixture = listenTo(tree.child);
      const [slow, other] = [await fixture.one('slow'), await fixture.one('other')];
      const command = await fixture.one('ready');
      const spare = ({ pid }) => pid === other;
      const killed = tree.kill({ includeRoot: false, spare, graceMs: 60_000 });
      await fixture.one('asked');
      release(command);
      await fixture.exited;
      release(slow);
      await killed;
      return { reason: (await tree.result()).reason, left: living([slow, other]) };
    });
    expect(outcome).toEqual({ reason: 'exit', left: [] });
  });

  for (const how of ['kill', 'wait', 'call']) {
    test(`result() does not wait for the spared (${how})`, async (run) => {
      const outcome = await run(
        async ({ spawnTree, listenTo, release, ACTOR, living, input: { how } }) => {
          const script = '[ name precious setsid say spared ] say ready await exit'.split(' ');
          const spare = ({ name }) => name === 'precious';
          const tree = spawnTree(ACTOR, script, how === 'call' ? {} : { spare, leftovers: how });
          const fixture = listenTo(tree.child);
          const [spared, command] = [await fixture.one('spared'), await fixture.one('ready')];
          tree.members();
          if (how === 'call') await tree.kill({ spare });
          else release(command);
          const { reason, cpuTimeMs } = await tree.result();
          const [lives, listed] = [living([spared]).length, tree.members().length];
          await tree.kill({ spare: () => false });
          return { reason, time: typeof cpuTimeMs, lives, listed, left: living([spared]) };
        },
        { how },
      );
      const reason = how === 'call' ? 'kill' : 'exit';
      expect(outcome).toEqual({ reason, time: 'number', lives: 1, listed: 1, left: [] });
    });
  }

  for (const how of ['kill', 'exit']) {
    test(`ask is not waited out for a helper once the command has gone (${how})`, async (run) => {
      const outcome = await run(
        async ({ spawnTree, listenTo, release, ACTOR, living, input }) => {
          const script = '[ say helper ] say ready await exit'.split(' ');
          const ask = () => tree.child.kill('SIGUSR1');
          const tree = spawnTree(ACTOR, script, { ask, askMs: 60_000 });
          const fixture = listenTo(tree.child);
          const [helper, command] = [await fixture.one('helper'), await fixture.one('ready')];
          tree.members();
          if (input.how === 'kill') await tree.kill();
          else release(command);
          return { exitCode: (await tree.result()).exitCode, left: living([helper]) };
        },
        { how },
      );
      expect(outcome).toEqual({ exitCode: 0, left: [] });
    });
  }
});

describe.each(WITH_SUBREAPER)('$name', ({ test }) => {
  test('ask is waited out for a filter that has output to pass on', async (run) => {
    const output = await run(async ({ spawnTree, require }) => {
      const script = 'exec > >(sort | { sleep 0.5; cat; }); echo ready >&2; echo last; read line';
      const ask = () => tree.child.stdin.end();
      const tree = spawnTree('bash', ['-c', script], { ask, askMs: 60_000 });
      const output = require('node:stream/consumers').text(tree.child.stdout);
      await require('node:events').once(tree.child.stderr, 'data');
      await tree.kill();
      return output;
    });
    expect(output).toBe('last\n');
  });

  test('ask is not waited out for a helper whose stdin is a pipe', async (run) => {
    const left = await run(async ({ spawnTree, listenTo, living }) => {
      const script = `exec 3> >(exec perl -le '$| = 1; print "helper $$";
        select(undef, undef, undef, 0.1) for 1..600'); read line`;
      const ask = () => tree.child.stdin.end();
      const tree = spawnTree('bash', ['-c', script], { ask, askMs: 60_000 });
      const helper = await listenTo(tree.child).one('helper');
      await tree.kill();
      return living([helper]);
    });
    expect(left).toEqual([]);
  });
});

posixTest('a bad target beside a tree leaves the tree alone', async () => {
  const outcome = await scenario(async ({ spawnTree, killTree, failureOf, living }) => {
    const tree = spawnTree('sleep', ['60']);
    const codes = [];
    for (const bad of [-1, process.pid]) {
      codes.push((await failureOf(() => killTree([tree, bad]))).code);
    }
    const lives = living([tree.child.pid]).length;
    await tree.kill({ killSignal: 'SIGHUP' });
    return { codes, lives, signal: tree.child.signalCode };
  });
  const codes = ['ERR_OUT_OF_RANGE', 'ERR_UNSAFE_TARGET'];
  expect(outcome).toEqual({ codes, lives: 1, signal: 'SIGHUP' });
});

posixTest('an abort needs no listener after result(), even once all were removed', async () => {
  const reason = await scenario(async ({ spawnTree }) => {
    const controller = new AbortController();
    const tree = spawnTree('sleep', ['60'], { signal: controller.signal });
    const result = tree.result();
    tree.child.removeAllListeners();
    controller.abort();
    return (await result).reason;
  });
  expect(reason).toBe('abort');
});

posixTest('messages arrive after all listeners were removed', async () => {
  const message = await scenario(async ({ spawnTree, require }) => {
    const program = "process.once('message', (it) => process.send(it))";
    const stdio = ['ignore', 'ignore', 'inherit', 'ipc'];
    const { child } = spawnTree(process.execPath, ['-e', program], { stdio });
    child.removeAllListeners().send('echo');
    return (await require('node:events').once(child, 'message'))[0];
  });
  expect(message).toBe('echo');
});

for (const [limits, script] of [
  [{ processes: 2 }, '2*[ ]'],
  [{ cpuTimeMs: 200 }, 'burn 60000'],
]) {
  linuxTest(`a limit of ${Object.keys(limits)} stops each offender in turn`, async () => {
    const signals = await scenario(
      async ({ track, actor, failureOf, input: { limits, script } }) => {
        const tree = track(process.pid, { includeRoot: false, limits, pollMs: 20 });
        const signals = [];
        for (let round = 0; round < 3; round++) {
          const { child, exited } = actor(script);
          await exited;
          await failureOf(() => tree.wait());
          signals.push(child.signalCode);
        }
        return signals;
      },
      { input: { limits, script } },
    );
    expect(signals).toEqual(Array(3).fill('SIGTERM'));
  });
}

linuxTest("a limit's kill leaves the next job alone, until that passes the limit too", async () => {
  const outcome = await scenario(async ({ track, actor, release, failureOf, living }) => {
    const limits = { processes: 2 };
    const tree = track(process.pid, { includeRoot: false, limits, pollMs: 20, graceMs: 20_000 });
    const first = actor('[ say one await [ ] ] hold-term say slow await-term say asked await exit');
    const slow = await first.one('slow');
    release(await first.one('one'));
    await first.one('asked');
    const next = actor('say next await 2*[ say more ]');
    const pid = await next.one('next');
    release(slow);
    const { code } = await failureOf(() => tree.wait());
    const lives = living([pid]).length;
    release(pid);
    await next.exited;
    return { code, lives, signal: next.child.signalCode };
  });
  expect(outcome).toEqual({ code: 'ERR_TREE_LIMIT', lives: 1, signal: 'SIGTERM' });
});

describe('a stand-in that never arrives', () => {
  for (const attach of [false, true]) {
    posixTest(`is no reason to hang, ${attach ? 'with' : 'without'} attach`, async () => {
      const outcomes = await scenario(
        async ({ contain, require, input }) => {
          const outcomes = new Set();
          for (let round = 0; round < 30; round++) {
            const tree = contain('sleep', ['60']);
            const child = require('node:child_process').spawn(tree.command, tree.args);
            child.kill('SIGKILL');
            if (input.attach) tree.attach(child);
            outcomes.add(
              await tree.result().then(
                ({ signal }) => signal,
                ({ code }) => code,
              ),
            );
          }
          return [...outcomes].filter((it) => it !== 'SIGKILL' && it !== 'ERR_NEVER_STARTED');
        },
        { input: { attach }, timeout: atMost(10_000) },
      );
      expect(outcomes).toEqual([]);
    });
  }

  linuxTest('is told as EMFILE if the spawn had no descriptors', async () => {
    const code = await scenario(
      async ({ contain, require, failureOf, useUpDescriptors }) => {
        const tree = contain('true');
        const { args } = tree;
        const { spawn } = require('node:child_process');
        const giveBack = useUpDescriptors();
        const child = spawn(tree.command, args).on('error', () => {});
        giveBack();
        tree.attach(child);
        return (await failureOf(() => tree.result())).code;
      },
      { under: ['prlimit', '--nofile=200'] },
    );
    expect(code).toBe('EMFILE');
  });

  rootTest('is told as EAGAIN if it could not fork its keeper', async () => {
    const code = await scenario(
      async ({ contain, require, failureOf, input: { uid } }) => {
        const tree = contain('true');
        const { spawn, execFileSync } = require('node:child_process');
        // Root is exempt, and the stand-in is the one process that its user may have.
        execFileSync('prlimit', ['--nproc=1', `--pid=${process.pid}`]);
        tree.attach(spawn(tree.command, tree.args, { uid, stdio: 'ignore' }));
        return (await failureOf(() => tree.result())).code;
      },
      { from: copyPackage(), input: { uid: NOBODY - 1000 - (process.pid % 1000) } },
    );
    expect(code).toBe('EAGAIN');
  });
});
