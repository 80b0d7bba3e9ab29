// Runs the code of docs/recipes.md as it is written, and judges it by the kernel's state.
import { execFile, spawn } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { contain, killTree, ProcessTable, status } from '../../src/index.js';
import { ACTOR, actor, listenTo, nodeTree } from '../support/fixtures.mjs';
import { allStats, isAlive, living, statOf, until } from '../support/kernel.mjs';
import { linuxTest, namespaceTest, posixTest } from '../support/needs.js';
import { reusePid } from '../support/pids.mjs';

const root = fileURLToPath(new URL('../..', import.meta.url));
// Inside the package, so that a recipe can import it by name.
const cwd = join(root, '.cache', `recipes-${process.env.VITEST_POOL_ID}`);
rmSync(cwd, { recursive: true, force: true });
mkdirSync(cwd, { recursive: true });

const page = readFileSync(join(root, 'docs/recipes.md'), 'utf8');
const files = [...page.matchAll(/^```js\n(.*?)^```$/gms)].map(([, code]) => {
  const [, name] = /^\/\/ (\S+)\n/.exec(code);
  writeFileSync(join(cwd, name), code);
  return name;
});

const CONTAINER = ['unshare', '-pf', '--mount-proc', '--kill-child'];
const node = (args, env) =>
  promisify(execFile)(process.execPath, args, { cwd, env: { ...process.env, ...env } });
const childrenOf = (pid) => allStats().filter(({ ppid }) => ppid === pid);

/** Starts an ES module among the recipes. Under CONTAINER it is PID 1. */
function start(code, under = []) {
  const [program, ...args] = [...under, process.execPath, '--input-type=module', '-e', code];
  return listenTo(spawn(program, args, { cwd, stdio: ['pipe', 'pipe', 'inherit'] }));
}

function backdate(path, ms) {
  const then = new Date(Date.now() - ms);
  utimesSync(path, then, then);
}

test('every recipe on the page is one of those tested here', () => {
  expect(files.map((name) => name.replace('.mjs', ''))).toEqual([
    'as-init',
    'lock',
    'stop',
    'foreground',
    'evict',
    'evict.test',
  ]);
});

describe('containers and PID 1', () => {
  // PIDs announced in a container mean nothing outside it, so each label is only counted.
  async function startContainer(preamble, script) {
    const container = start(
      `${preamble};
      import { spawn } from 'node:child_process';
      spawn(${JSON.stringify(ACTOR)}, ${JSON.stringify(script.split(' '))}, { stdio: 'inherit' });
      setTimeout(() => {}, 60_000);`,
      CONTAINER,
    );
    await container.one('ready');
    return { container, init: childrenOf(container.pid)[0].pid };
  }

  /** Returns an orphan that has ended after PID 1 became its parent. */
  async function endOrphan(preamble) {
    const { init } = await startContainer(preamble, '[ [ setsid say ready ] exit ]');
    const orphan = () => childrenOf(init).find(({ pid, sid }) => sid === pid);
    await until(orphan);
    const { pid } = orphan();
    process.kill(pid, 'SIGKILL');
    await until(() => !isAlive(pid));
    return pid;
  }

  namespaceTest('an orphan that ends is reaped, where plain Node keeps its zombie', async () => {
    const kept = await endOrphan('');
    const reaped = await endOrphan("import './as-init.mjs'");
    await until(() => !statOf(reaped));
    expect(statOf(kept).state).toBe('Z');
  });

  namespaceTest('SIGTERM lets a daemon clean up, and the container exits with 0', async () => {
    const script = '[ [ setsid hold-term say ready await-term sleep 50 say cleaned exit ] exit ]';
    const { container, init } = await startContainer("import './as-init.mjs'", script);
    await until(() => childrenOf(init).some(({ pid, sid }) => sid === pid), 'it is an orphan');
    process.kill(init, 'SIGTERM');
    expect(await container.exited).toBe(0);
    await container.closed;
    expect(container.heard('cleaned')).toHaveLength(1);
  });
});

describe('a lock that outlives a container', () => {
  const path = join(cwd, 'app.lock');
  const token = () => readFileSync(path, 'utf8');

  async function tryLock(under, staleMs = 600_000) {
    const contender = start(
      `import { lock } from './lock.mjs';
      try {
        lock('app.lock', ${staleMs});
        setTimeout(() => {}, 60_000);
        console.log('locked 1');
      } catch (error) {
        if (error.code !== 'EEXIST') throw error;
        console.log('locked 0');
      }`,
      under,
    );
    return Object.assign(contender, { hasLock: (await contender.one('locked')) === 1 });
  }

  test('where the holder can be seen, its life decides, and not the age of the file', async () => {
    rmSync(path, { force: true });
    const holder = await tryLock();
    backdate(path, 3_600_000);
    expect([holder.hasLock, (await tryLock()).hasLock]).toEqual([true, false]);
    holder.child.kill('SIGKILL');
    await holder.exited;
    backdate(path, 0);
    expect((await tryLock()).hasLock).toBe(true);
  });

  namespaceTest('a foreign holder keeps it while the file is fresh, and no longer', async () => {
    rmSync(path, { force: true });
    const holder = await tryLock(CONTAINER, 100);
    const held = token();
    expect([holder.hasLock, status(held)]).toEqual([true, 'foreign']);
    backdate(path, 3_600_000);
    await until(() => Date.now() - statSync(path).mtimeMs < 60_000, 'the holder touches the file');
    expect([(await tryLock(CONTAINER)).hasLock, token()]).toEqual([false, held]);

    const [init] = childrenOf(holder.pid);
    holder.stop();
    await until(() => !isAlive(init.pid));
    // Asked from here, since a new container may be given the dead one's namespace number.
    expect([status(held), (await tryLock()).hasLock]).toEqual(['foreign', false]);
    backdate(path, 3_600_000);
    expect((await tryLock()).hasLock).toBe(true);
    expect(status(token())).toBe('alive');
  });
});

describe('PIDs saved without a token', () => {
  const path = join(cwd, 'server.pid');
  const stop = async () => (await node(['stop.mjs', path])).stdout.trim();

  posixTest('the tree of the process in the file is killed, once', async () => {
    const server = actor('[ say worker ]');
    const pids = [server.pid, await server.one('worker')];
    writeFileSync(path, `${server.pid}\n`);
    expect([await stop(), living(pids)]).toEqual(['stopped', []]);
    await server.exited;
    expect(await stop()).toBe('not running');
  });

  namespaceTest('a stranger that has been given the PID is left alone', async () => {
    const server = actor('exit');
    writeFileSync(path, `${server.pid}\n`);
    backdate(path, 5000);
    const stranger = await reusePid(server.pid, () => actor('record say ready'));
    await stranger.one('ready');
    await expect(stop()).rejects.toMatchObject({ code: 3 });
    expect([isAlive(server.pid), stranger.heard('signal')]).toEqual([true, []]);
  });

  test('a server that a step of the clock makes look younger is not reported gone', async () => {
    const pid = await nodeTree({}).one('ready');
    writeFileSync(path, `${pid}\n`);
    backdate(path, 3_600_000);
    await expect(stop()).rejects.toMatchObject({ code: 3, stdout: '' });
    expect(isAlive(pid)).toBe(true);
  });
});

describe.each(['plain', 'under contain'])('a foreground job, %s', (manner) => {
  /** Opens bash as docs/owning.md does, or without `contain`. */
  async function openShell() {
    const { spawn: openTerminal } = await import('node-pty');
    const recipe = await import(pathToFileURL(join(cwd, 'foreground.mjs')).href);
    const tree = manner === 'plain' ? null : contain('bash', ['--norc'], { killSignal: 'SIGHUP' });
    const { command, args } = tree ?? { command: 'bash', args: ['--norc'] };
    const terminal = openTerminal(command, args, { env: { ...process.env, HISTFILE: '' } });
    tree?.attach(terminal);
    onTestFinished(() => killTree(tree ?? terminal, { killSignal: 'SIGKILL' }));
    let screen = '';
    terminal.onData((text) => {
      screen += text;
    });
    async function announced(label) {
      const heard = () => new RegExp(`${label} (\\d+)\\r`).exec(screen)?.[1];
      await until(heard, `"${label}" is on the screen`);
      return Number(heard());
    }
    return {
      announced,
      type: (line) => terminal.write(`${line}\r`),
      job: () => recipe.foregroundJob(terminal).map(({ pid }) => pid),
      stop: () => recipe.stopForegroundJob(terminal),
    };
  }

  for (const [shell, line] of [
    ['the first shell', ''],
    ['a shell that has replaced it', 'exec bash --norc'],
    ['a nested shell', 'bash --norc'],
    ['a nested shell with its own start-up file', 'bash --rcfile /dev/null'],
  ]) {
    linuxTest(`in ${shell}, a pipeline that ignores Ctrl-C dies, and nothing else`, async () => {
      const { announced, type, job, stop } = await openShell();
      type(line);
      type(`echo shell $$; ${ACTOR} say background &`);
      const kept = await Promise.all(['shell', 'background'].map(announced));

      const last = `${ACTOR} record [ setsid say child ] say last`;
      type(`true | ${ACTOR} record say middle >&2 | ${last}`);
      const pids = await Promise.all(['middle', 'last', 'child'].map(announced));
      await until(() => !isAlive(statOf(pids[0]).pgid), 'the first of the pipeline has exited');
      expect(job()).toEqual(pids.slice(0, 2));

      await stop();
      expect(living([...pids, ...kept])).toEqual(kept);
      type('echo prompt $$');
      await announced('prompt');
      expect(job()).toEqual([]);
      await stop();
      expect(living(kept)).toEqual(kept);
    });
  }

  linuxTest('a script is a job, and so is a subshell that runs a command', async () => {
    const { announced, type, job, stop } = await openShell();
    type(`bash -c 'echo script $$; read line'`);
    const script = await announced('script');
    expect(job()).toEqual([script]);
    await stop();
    type(`(${ACTOR} say inner; true)`);
    const inner = await announced('inner');
    expect(job()).toEqual([statOf(inner).ppid, inner]);
  });

  linuxTest('a program that has replaced the shell is no job', async () => {
    const { announced, type, job } = await openShell();
    type(`exec ${ACTOR} say editor`);
    await announced('editor');
    expect(job()).toEqual([]);
  });
});

describe('testing without signalling real processes', () => {
  const evict = async (...args) =>
    (await import(pathToFileURL(join(cwd, 'evict.mjs')).href)).evict(...args);

  test('its tests pass where no addon can be loaded', async () => {
    const { stdout } = await node(['--no-addons', '--test-reporter=tap', 'evict.test.mjs']);
    expect(stdout).toMatch(/^# pass 2\n# fail 0$/m);
  });

  posixTest('with the real functions, the code under test kills the large child', async () => {
    const jobs = actor('[ touch 40 say large ] [ say small ]');
    const [large, small] = await Promise.all([jobs.one('large'), jobs.one('small')]);
    expect(await evict(jobs.pid, 20 * 2 ** 20)).toEqual([]);
    expect(living([jobs.pid, large, small])).toEqual([jobs.pid, small]);
  });

  test('a made-up row that reaches the real killTree harms nobody', async () => {
    const pid = await nodeTree({}).one('ready');
    const table = ProcessTable.from([{ pid, ppid: 1, startToken: `fake-${pid}` }]);
    await expect(killTree(table.rows)).rejects.toMatchObject({ code: 'EUNVERIFIED' });
    expect(isAlive(pid)).toBe(true);
  });
});
