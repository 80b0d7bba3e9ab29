// contain() under child_process. clients.test.ts has the libraries that it is meant for.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { contain, killTree } from '../../src/index.js';
import { ACTOR, listenTo } from '../support/fixtures.mjs';
import { isAlive, living, stateOf, until } from '../support/kernel.mjs';
import { isLinux, linuxTest, namespaceTest, posixTest } from '../support/needs.js';
import { scenario } from '../support/scenario.js';
import { atMost } from '../support/time.mjs';
import { compiled, copyPackage, EVERY_SETTING } from './settings.js';

const { SIGHUP, SIGINT, SIGTERM, SIGUSR2 } = constants.signals;
const IMPOSTOR = new URL('fixtures/impostor.pl', import.meta.url).pathname;
const runSync = ({ command, args }, options) =>
  spawnSync(command, args, { encoding: 'utf8', ...options });

/** The variables that make a stand-in and its keeper slow, and let `STOP_AT` stop them. */
const hindered = () =>
  isLinux ? { LD_PRELOAD: compiled('stop-at', '-shared', '-fPIC', '-ldl') } : {};

function start(script, options, spawnOptions) {
  const tree = contain(ACTOR, script.split(' '), options);
  return { tree, fixture: listenTo(spawn(tree.command, tree.args, spawnOptions)) };
}

describe('the spawned process stands for the command', () => {
  posixTest('in its arguments, environment, folder and descriptors', async () => {
    const script = 'printf "%s|" "$0" "$1" "$A" "$PWD"; cat <&4 >&3; exec >&-; read line';
    const tree = contain('sh', ['-c', script, '', 'a\n$b']);
    const options = { env: { A: 'é' }, cwd: '/', stdio: Array(5).fill('pipe') };
    const child = spawn(tree.command, tree.args, options);
    child.stdio[4].end('through');
    const through = text(child.stdio[3]);
    // Neither the stand-in nor the keeper holds stdout, so its end comes while the command runs.
    expect(await text(child.stdout)).toBe('|a\n$b|é|/|');
    child.stdin.end('\n');
    expect([await through, (await tree.result()).exitCode]).toEqual(['through', 0]);
  });

  for (const detached of [false, true]) {
    posixTest(`in the signals that it gets, once each (detached: ${detached})`, async () => {
      const { tree, fixture } = start('record say ready', { graceMs: 0 }, { detached });
      const pid = await fixture.one('ready');
      const sent = [SIGINT, SIGHUP, SIGTERM, SIGUSR2];
      for (const [index, signal] of sent.entries()) {
        process.kill(detached && index % 2 ? -fixture.pid : fixture.pid, signal);
        await until(() => fixture.signalsOf(pid).length > index);
      }
      expect([fixture.signalsOf(pid), tree.root.pid]).toEqual([sent, pid]);
      await tree.kill();
    });
  }

  posixTest("but a signal to the owner's group is not passed on a second time", async () => {
    const seen = await scenario(
      async ({ contain, listenTo, ACTOR, until, require, input }) => {
        const tree = contain(ACTOR, ['record', 'say', 'ready'], { graceMs: 0 });
        const { spawn } = require('node:child_process');
        const env = { ...process.env, ...input };
        const fixture = listenTo(spawn(tree.command, tree.args, { env }));
        const pid = await fixture.one('ready');
        process.on('SIGINT', () => {});
        process.kill(0, 'SIGINT');
        await until(() => fixture.signalsOf(pid).length > 0);
        fixture.child.kill('SIGUSR2');
        await until(() => fixture.signalsOf(pid).length > 1);
        return fixture.signalsOf(pid);
      },
      { under: ['perl', '-e', 'setpgrp; exec @ARGV'], input: hindered() },
    );
    expect(seen).toEqual([SIGINT, SIGUSR2]);
  });

  posixTest('under spawnSync too', async () => {
    const tree = contain('sh', ['-c', 'echo out; exit 3']);
    expect(runSync(tree)).toMatchObject({ status: 3, stdout: 'out\n' });
    expect(await tree.result()).toMatchObject({ exitCode: 3, reason: 'exit' });
  });
});

describe.each(EVERY_SETTING)('$name', ({ test, containment }) => {
  for (const how of ['kill', 'timeout', 'SIGKILL of the stand-in']) {
    test(`${how} ends the tree, and leaves no helper or descriptor`, async (run) => {
      const seen = await run(
        async ({ contain, listenTo, ACTOR, living, until, require, input, ...tools }) => {
          const sockets = () =>
            input.isLinux ? tools.openDescriptors().filter((it) => /socket/.test(it)).length : 0;
          const before = sockets();
          const timeout = input.how === 'timeout' ? input.ms : 0;
          const options = { graceMs: input.ms, leftovers: 'wait', timeout };
          const tree = contain(ACTOR, '[ ignore-term say ready ] say ready'.split(' '), options);
          const child = require('node:child_process').spawn(tree.command, tree.args);
          const fixture = listenTo(child);
          const pids = await fixture.all('ready', 2);
          if (input.how === 'kill') await tree.kill();
          else if (!timeout) child.kill('SIGKILL');
          const { signal, report } = await tree.result();
          const left = living(pids);
          await until(() => living([child.pid, tree.root.ppid]).length === 0);
          await fixture.exited;
          await until(() => sockets() === before);
          return { left, signals: [signal, child.signalCode], containment: report?.containment };
        },
        // The keeper's grace runs from the time-out, however long the owner takes to send its signal.
        { how, isLinux, ms: atMost(250) },
      );
      const isKilled = how.startsWith('SIGKILL');
      expect(seen).toMatchObject({
        left: [],
        signals: Array(2).fill(isKilled ? 'SIGKILL' : 'SIGTERM'),
        ...(!isKilled && { containment }),
      });
    });
  }
});

posixTest('after attach() the tree has its members at once, and is a target', async () => {
  const { tree, fixture } = start('say ready');
  expect(tree.root).toBe(null);
  tree.attach(fixture.child);
  tree.attach(fixture.child);
  const [{ pid }] = tree.members();
  await killTree(tree);
  expect([isAlive(pid), await fixture.exited]).toEqual([false, null]);
});

posixTest('a released tree outlives its owner, and its stand-in still serves it', async () => {
  const [standIn, command] = await scenario(({ contain, ACTOR, require }) => {
    const tree = contain(ACTOR, ['await']);
    const child = require('node:child_process').spawn(tree.command, tree.args, { stdio: 'ignore' });
    tree.attach(child);
    tree.release();
    return [child.pid, tree.root.pid];
  });
  expect(living([standIn, command])).toEqual([standIn, command]);
  process.kill(standIn, 'SIGTERM');
  await until(() => living([standIn, command]).length === 0);
});

describe('a stand-in that is stopped before its keeper has answered', () => {
  async function startStopped(call) {
    const env = { ...process.env, ...hindered(), STOP_AT: call };
    const started = start('say ready', { graceMs: 0 }, { env });
    await until(() => stateOf(started.fixture.pid) === 'T');
    return started;
  }

  linuxTest('does not hang its owner, and serves once it is continued', async () => {
    const { tree, fixture } = await startStopped('fork');
    expect(tree.members()).toEqual([]);
    fixture.child.kill('SIGCONT');
    const pid = await fixture.one('ready');
    expect(tree.members().map((row) => row.pid)).toEqual([pid]);
    await tree.kill();
    expect(isAlive(pid)).toBe(false);
  });

  for (const [call, status] of [
    ['socketpair', [125, null]],
    ['fork', [null, 'SIGKILL']],
  ]) {
    linuxTest(`at ${call}, fails a kill, and leaves nothing once it is continued`, async () => {
      const { tree, fixture } = await startStopped(call);
      await expect(tree.kill()).rejects.toMatchObject({ code: 'EUNVERIFIED' });
      // It comes only when nothing is left that holds the command's stdout.
      const closed = once(fixture.child, 'close');
      fixture.child.kill('SIGCONT');
      expect(await closed).toEqual(status);
    });
  }
});

namespaceTest(
  "a child that poses as the stand-in cannot have a stranger's children killed",
  async () => {
    const stranger = listenTo(spawn(ACTOR, '[ say ready ] await'.split(' ')));
    const victim = await stranger.one('ready');
    const tree = contain('true', [], { graceMs: 0 });
    const args = [IMPOSTOR, ...tree.args.slice(1), stranger.pid, victim];
    await listenTo(spawn('perl', args)).one('served');
    expect([tree.members(), tree.root]).toEqual([[], null]);
    await tree.kill().catch(() => {});
    expect(isAlive(victim)).toBe(true);
  },
);

posixTest('tickets cannot be guessed from one another', () => {
  const trees = Array.from({ length: 4 }, () => contain('true'));
  const tickets = trees.map(({ args }) => Number(args[2]));
  for (const tree of trees) tree.release();
  expect(new Set(tickets.slice(1).map((ticket, index) => ticket - tickets[index])).size).toBe(3);
});

describe('it starts nothing, and says why', () => {
  const refusal = (words) => ({ status: 125, stdout: '', stderr: expect.stringContaining(words) });

  posixTest('when it is spawned twice', async () => {
    const waiting = contain('true');
    for (const keepsSocketOpen of [false, true]) {
      if (keepsSocketOpen) expect(waiting.args).toHaveLength(3);
      const tree = contain('echo', ['ran']);
      expect(runSync(tree).stdout).toBe('ran\n');
      expect(runSync(tree)).toMatchObject(refusal('serves one spawn'));
      await tree.result();
      expect(runSync(tree)).toMatchObject(refusal('serves one spawn'));
    }
    waiting.release();
  });

  posixTest('when it was killed, or aborted, before the spawn', async () => {
    const [killed, aborted] = [{}, { signal: AbortSignal.abort() }].map((options) =>
      contain('echo', ['ran'], options),
    );
    const { command, args } = killed;
    expect((await killed.kill()).processes).toEqual([]);
    for (const tree of [{ command, args }, aborted]) {
      expect(runSync(tree)).toMatchObject(refusal('killed or released'));
    }
    await expect(killed.result()).rejects.toMatchObject({ code: 'ERR_NEVER_STARTED' });
    await expect(aborted.result()).rejects.toMatchObject({ name: 'AbortError' });
  });

  posixTest('when another process spawns it', async () => {
    const tree = contain('echo', ['ran']);
    const byShell = { command: 'sh', args: ['-c', '"$@"; exit', 'sh', tree.command, ...tree.args] };
    expect(runSync(byShell)).toMatchObject(refusal('only the process that called it'));
    expect(runSync(tree).stdout).toBe('ran\n');
  });

  linuxTest('when another process presents its ticket', async () => {
    const tree = contain('echo', ['secret']);
    const args = ['-c', '"$@"; exit', 'sh', 'perl', IMPOSTOR, ...tree.args.slice(1)];
    expect(runSync({ command: 'sh', args }).stdout).toMatch(/^refused/);
    expect(runSync(tree).stdout).toBe('secret\n');
  });

  posixTest('when its owner has gone', async () => {
    const orphan = await scenario(({ contain }) => {
      const { command, args } = contain('echo', ['ran']);
      return { command, args };
    });
    expect(runSync(orphan)).toMatchObject(refusal('has gone'));
  });

  posixTest('when the command does not exist, or cannot be run', async () => {
    for (const [command, status, code] of [
      ['no-such-command', 127, 'ENOENT'],
      ['/dev/null/x', 126, 'ENOTDIR'],
    ]) {
      const tree = contain(command);
      expect(runSync(tree)).toMatchObject({ status, stderr: expect.stringContaining(command) });
      await expect(tree.result()).rejects.toMatchObject({ code });
      await tree.wait();
    }
  });

  test('when the spawn fails, and attach() is told of it', async () => {
    const tree = contain(process.execPath, ['--version']);
    const child = spawn(tree.command, tree.args, { cwd: '/no/such/folder' });
    tree.attach(child);
    await once(child, 'error');
    await expect(tree.result()).rejects.toMatchObject({ code: 'ERR_NEVER_STARTED' });
  });

  posixTest('when there is no keeper', async () => {
    const copy = copyPackage();
    rmSync(join(copy, 'build/Release/proctable-keeper'));
    const failure = await scenario(({ contain, failureOf }) => failureOf(() => contain('true')), {
      from: copy,
    });
    expect(failure.code).toBe('ERR_KEEPER_FAILED');
  });

  test('for an option that belongs to the spawn', () => {
    expect(() => contain('true', [], { cwd: '/' })).toThrow('Unknown option "cwd"');
    expect(() => contain('true', ['a\0'])).toThrow('args[0]');
  });
});

linuxTest('one that is never spawned holds nothing, and keeps nothing alive', async () => {
  const script = `import fs from 'node:fs';
    import { contain, snapshot } from 'proctable';
    import { openDescriptors } from './test/support/kernel.mjs';
    const sockets = () => openDescriptors().length;
    const options = { timeout: 60_000, killOnSignal: true, limits: { processes: 1 } };
    snapshot();
    const before = sockets();
    const trees = Array.from({ length: 100 }, () => contain('true', [], options));
    const counts = [sockets() - before];
    for (const tree of trees) tree.args;
    counts.push(sockets() - before);
    for (const tree of trees) tree.release();
    counts.push(sockets() - before);
    const last = contain('true', [], options);
    last.args, last.result();
    fs.writeSync(1, String(counts));`;
  const args = ['--input-type=module', '-e', script];
  const { stdout, status } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  // All that have handed out their args share a listener, and a pair that stops its thread.
  expect([stdout, status]).toEqual(['0,3,0', 0]);
});

posixTest("a Worker's end ends its tree, and closes an offer that is still open", async () => {
  const entry = new URL('../../dist/index.js', import.meta.url).pathname;
  const status = await scenario(
    async ({ ACTOR, isAlive, until, require, input }) => {
      const code = `const { parentPort, workerData: [entry, actor] } = require('node:worker_threads');
        const [tree, open] = [1, 2].map(() => require(entry).contain(actor, ['await']));
        const { command, args } = open;
        tree.attach(require('node:child_process').spawn(tree.command, tree.args));
        parentPort.postMessage({ pid: tree.root.pid, command, args });`;
      const { Worker } = require('node:worker_threads');
      const worker = new Worker(code, { eval: true, workerData: [input, ACTOR] });
      const [{ pid, command, args }] = await require('node:events').once(worker, 'message');
      await worker.terminate();
      await until(() => !isAlive(pid));
      return require('node:child_process').spawnSync(command, args).status;
    },
    { input: entry },
  );
  expect(status).toBe(125);
});
