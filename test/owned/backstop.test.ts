// What holds when the owner is blocked, short of descriptors or dead, and when others kill too.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect } from 'vitest';
import { contain, killTree } from '../../src/index.js';
import { ACTOR, listenTo } from '../support/fixtures.mjs';
import { living, until } from '../support/kernel.mjs';
import { linuxTest, posixTest } from '../support/needs.js';
import { scenario } from '../support/scenario.js';
import { EVERY_SETTING } from './settings.js';

const DIST = new URL('../../dist/', import.meta.url);
const CLI = new URL('cli.js', DIST).pathname;

/** Runs `body` as a program that has the API, `ACTOR`, and `told`, which awaits a line on stdin. */
function startOwner(body, options) {
  const program = `
    import * as api from '${DIST}index.mjs';
    import { once } from 'node:events';
    import { spawn } from 'node:child_process';
    const told = () => once(process.stdin, 'data');
    setTimeout(() => process.exit(), 60_000);
    await (${body})({ ...api, ACTOR: ${JSON.stringify(ACTOR)}, told, spawn, input: ${JSON.stringify(options)} });`;
  const stdio = ['pipe', 'pipe', 'inherit'];
  const owner = spawn(process.execPath, ['--input-type=module', '-e', program], { stdio });
  return { owner, fixture: listenTo(owner), tell: () => owner.stdin.write('\n') };
}

describe.each(EVERY_SETTING)('$name', ({ test }) => {
  test('under spawnSync, contain keeps its timeout', async (run) => {
    const outcome = await run(async ({ contain, require }) => {
      const tree = contain('sh', ['-c', 'sleep 60; exit 0'], { timeout: 100 });
      const { signal } = require('node:child_process').spawnSync(tree.command, tree.args);
      const { reason, report } = await tree.result();
      return { signal, reason, outcomes: [...new Set(report.processes.map((it) => it.outcome))] };
    });
    expect(outcome).toEqual({ signal: 'SIGTERM', reason: 'timeout', outcomes: ['exited'] });
  });

  for (const lingerMs of [0, 60_000]) {
    test(`under spawnSync, a leftover does not block the call (lingerMs ${lingerMs})`, async (run) => {
      const outcome = await run(
        async ({ contain, require, living, input: { lingerMs } }) => {
          const tree = contain('sh', ['-c', 'sleep 60 & echo $!; sleep 0.1'], { lingerMs });
          const options = { detached: true };
          const { status, stdout } = require('node:child_process').spawnSync(
            tree.command,
            tree.args,
            options,
          );
          const { reason, report } = await tree.result();
          const isReported = report.processes[0].pid === Number(stdout);
          return { status, reason, isReported, left: living([Number(stdout)]) };
        },
        { lingerMs },
      );
      expect(outcome).toEqual({ status: 0, reason: 'exit', isReported: true, left: [] });
    });
  }

  test('a blocked owner has its timeout kept, asks nobody again, and keeps its spared', async (run) => {
    const outcome = await run(async ({ spawnTree, listenTo, ACTOR, blockUntilDead, living }) => {
      const script = '[ name precious say spared ] [ say canary ] record say ready'.split(' ');
      const spare = ({ name }) => name === 'precious';
      const tree = spawnTree(ACTOR, script, { spare, timeout: 2000, graceMs: 1000 });
      const fixture = listenTo(tree.child);
      const [spared, canary] = [await fixture.one('spared'), await fixture.one('canary')];
      const command = await fixture.one('ready');
      tree.members();
      blockUntilDead(canary);
      const { reason, signal } = await tree.result();
      const lives = living([spared]).length;
      await tree.kill({ spare: () => false });
      await fixture.closed;
      const { killed } = tree.child;
      return { reason, signal, killed, lives, signals: fixture.signalsBesideThaws(command) };
    });
    expect(outcome).toEqual({
      reason: 'timeout',
      signal: 'SIGKILL',
      killed: true,
      lives: 1,
      signals: [15],
    });
  });

  test("a kill that the keeper's SIGKILL overtakes says that it took force", async (run) => {
    const reports = await run(async ({ spawnTree, listenTo, ACTOR, blockUntilDead }) => {
      const tree = spawnTree(ACTOR, ['say', 'ready'], { timeout: 2000, graceMs: 0 });
      const command = await listenTo(tree.child).one('ready');
      const ask = () => blockUntilDead(command);
      return [await tree.kill({ ask }), (await tree.result()).report];
    });
    const report = { escalated: true, processes: [{ outcome: 'killed' }] };
    expect(reports).toMatchObject([report, report]);
  });

  test('a survivor of a failed kill, whom the keeper ends, is no survivor in the result', async (run) => {
    const report = await run(async ({ spawnTree, listenTo, ACTOR, blockUntilDead }) => {
      const tree = spawnTree(ACTOR, ['ignore-term', 'say', 'ready'], { timeout: 2000, graceMs: 0 });
      const command = await listenTo(tree.child).one('ready');
      await tree.kill({ escalate: false }).catch(() => {});
      blockUntilDead(command);
      await tree.kill();
      return (await tree.result()).report;
    });
    expect(report).toMatchObject({ escalated: true, processes: [{ outcome: 'killed' }] });
  });
});

linuxTest('a release while the keeper is forcing leaves the spared alone', async () => {
  const lives = await scenario(async (tools) => {
    const { spawnTree, listenTo, ACTOR, blockUntilDead, isAlive, stateOf, until } = tools;
    const script = '[ name precious say spared ] ignore-term say ready'.split(' ');
    const spare = ({ name }) => name === 'precious';
    const tree = spawnTree(ACTOR, script, { spare, timeout: 2000, graceMs: 0 });
    const fixture = listenTo(tree.child);
    const [spared, command] = [await fixture.one('spared'), await fixture.one('ready')];
    tree.members();
    blockUntilDead(command);
    tree.release();
    // It sleeps again only once it has obeyed.
    await until(() => stateOf(tree.root.ppid) !== 'R');
    process.kill(spared, 'SIGSTOP');
    await until(() => stateOf(spared) === 'T' || !isAlive(spared));
    return isAlive(spared);
  });
  expect(lives).toBe(true);
});

describe('a shortage of descriptors loses no kill', () => {
  for (const trigger of ['timeout', 'abort']) {
    for (const lasts of [false, true]) {
      linuxTest(`on ${trigger}, if it ${lasts ? 'outlasts the tree' : 'passes'}`, async () => {
        const outcome = await scenario(
          async ({ spawnTree, useUpDescriptors, require, living, input: { trigger, lasts } }) => {
            const controller = new AbortController();
            const options = trigger === 'abort' ? { signal: controller.signal } : { timeout: 20 };
            const tree = spawnTree('sleep', ['60'], options);
            const result = tree.result();
            const giveBack = useUpDescriptors();
            controller.abort();
            await (lasts ? result : require('node:timers/promises').setTimeout(100));
            giveBack();
            const { reason, signal } = await result;
            return { reason, signal, left: living([tree.child.pid]) };
          },
          { input: { trigger, lasts }, under: ['prlimit', '--nofile=200'] },
        );
        expect(outcome).toEqual({ reason: trigger, signal: 'SIGTERM', left: [] });
      });
    }
  }
});

describe("at the owner's end", () => {
  for (const how of ['exit', 'SIGKILL']) {
    posixTest(`by ${how}, the spared and what they start live on`, async () => {
      const { owner, fixture, tell } = startOwner(async ({ spawnTree, ACTOR, told, input }) => {
        const daemon = '[ name precious setsid say spared await [ say late ] ]';
        const script = `${daemon} [ ignore-term say ready ] say ready`.split(' ');
        const spare = ({ name }) => name === 'precious';
        const tree = spawnTree(ACTOR, script, { stdio: ['ignore', 1, 2], spare, graceMs: 100 });
        console.log('keeper', tree.root.ppid);
        await told();
        if (input === 'exit') process.exit();
        tree.members();
        console.log('looked', 0);
      }, how);
      const [spared, doomed] = [await fixture.one('spared'), await fixture.all('ready', 2)];
      if (how === 'SIGKILL') {
        tell();
        await fixture.one('looked');
      }
      process.kill(spared, 'SIGUSR1');
      const [late, keeper] = [await fixture.one('late'), await fixture.one('keeper')];
      if (how === 'exit') tell();
      else owner.kill(how);
      await until(() => living([keeper]).length === 0);
      expect(living([...doomed, spared, late])).toEqual([spared, late]);
    });
  }

  for (const order of ['together', 'root-first']) {
    posixTest(`in the grace of a kill (${order}), each member gets one signal`, async () => {
      const { owner, fixture, tell } = startOwner(
        async ({ spawnTree, ACTOR, told, input: order }) => {
          const script = '[ record say child ] record say ready'.split(' ');
          const tree = spawnTree(ACTOR, script, { stdio: ['ignore', 1, 2], graceMs: 1000 });
          await told();
          tree.kill({ graceMs: 60_000, order });
          await told();
          process.exit();
        },
        order,
      );
      const pids = [await fixture.one('ready'), await fixture.one('child')];
      tell();
      await until(() => fixture.signalsBesideThaws(pids[0]).length > 0);
      tell();
      await Promise.all([once(owner, 'exit'), fixture.closed]);
      expect(pids.map((pid) => fixture.signalsBesideThaws(pid))).toEqual([[15], [15]]);
    });
  }

  for (const signal of ['SIGINT', 'SIGTERM']) {
    posixTest(`by ${signal}, killOnExit kills the tree`, async () => {
      const { owner, fixture } = startOwner(({ track, spawn, ACTOR }) => {
        const options = { stdio: ['ignore', 1, 2], detached: true };
        track(spawn(ACTOR, ['say', 'ready'], options), { killOnExit: true });
        console.log('owner', process.pid);
      });
      const [pid] = [await fixture.one('ready'), await fixture.one('owner')];
      owner.kill(signal);
      expect(await once(owner, 'exit')).toEqual([null, signal]);
      expect(living([pid])).toEqual([]);
    });
  }

  linuxTest('a tree that outlives one signal is ended again by the next', async () => {
    const signals = await scenario(async ({ track, actor }) => {
      process.on('SIGTERM', () => {});
      const tree = track(process.pid, { includeRoot: false, killOnSignal: true });
      const signals = [];
      for (let round = 0; round < 2; round++) {
        const fixture = actor('say ready');
        await fixture.one('ready');
        process.kill(process.pid, 'SIGTERM');
        await fixture.exited;
        await tree.wait();
        signals.push(fixture.child.signalCode);
      }
      return signals;
    });
    expect(signals).toEqual(['SIGTERM', 'SIGTERM']);
  });

  posixTest('killOnSignal: false takes that back', async () => {
    const listeners = await scenario(({ track, actor }) => {
      track(actor('').child, { killOnExit: true, killOnSignal: false });
      return process.listenerCount('SIGTERM');
    });
    expect(listeners).toBe(0);
  });
});

describe('a kill from outside reaches the command once', () => {
  async function signalsAfterKill(child, killSignal) {
    const fixture = listenTo(child);
    const command = await fixture.one('ready');
    await killTree(child, { graceMs: 300, killSignal });
    await fixture.closed;
    return fixture.signalsBesideThaws(command);
  }

  for (const detached of [false, true]) {
    posixTest(`under contain, with detached: ${detached}`, async () => {
      const start = () => {
        const tree = contain(ACTOR, ['record', 'say', 'ready']);
        tree.result().catch(() => {});
        return spawn(tree.command, tree.args, { detached });
      };
      const runs = Array.from({ length: 8 }, () => signalsAfterKill(start()));
      expect(await Promise.all(runs)).toEqual(Array(8).fill([15]));
    });

    posixTest(`under run, with detached: ${detached}`, async () => {
      const args = [CLI, 'run', '--', ACTOR, 'record', 'say', 'ready'];
      const start = () => spawn(process.execPath, args, { detached });
      expect(await signalsAfterKill(start())).toEqual([15]);
      expect(await signalsAfterKill(start(), 'SIGINT')).toEqual([2]);
    });
  }

  posixTest('under killOnSignal', async () => {
    const start = () =>
      startOwner(({ spawnTree, ACTOR }) => {
        spawnTree(ACTOR, ['record', 'say', 'ready'], { stdio: 'inherit', killOnSignal: true });
      });
    expect(await signalsAfterKill(start().owner)).toEqual([15]);
    expect(await signalsAfterKill(start().owner, 'SIGINT')).toEqual([2]);
  });
});

linuxTest('a report that the owner does not know is no empty tree', async () => {
  const outcome = await scenario(
    async ({ contain, actor, require, failureOf, input: impostor }) => {
      const command = await actor('say ready').one('ready');
      const tree = contain('true');
      const args = [impostor, ...tree.args.slice(1), `${process.pid}`, `${command}`, '99'];
      tree.attach(require('node:child_process').spawn('perl', args));
      return (await failureOf(() => tree.result())).code;
    },
    { input: new URL('fixtures/impostor.pl', import.meta.url).pathname },
  );
  expect(outcome).toBe('EUNVERIFIED');
});
