// spawnTree's own edges: bad input, a keeper that will not run, and what it leaves behind in us.
import { spawnSync } from 'node:child_process';
import { getEventListeners, once } from 'node:events';
import { chmodSync, existsSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { identify, killTree, spawnTree } from '../../src/index.js';
import { keeperPath } from '../../src/system/load.js';
import { ACTOR, listenTo, NODE_TREE } from '../support/fixtures.mjs';
import { isAlive, living } from '../support/kernel.mjs';
import { linuxTest, posixTest, rootTest } from '../support/needs.js';
import { NOBODY, scenario } from '../support/scenario.js';
import { copyPackage, makeFolder } from './settings.js';

const closeOf = (child) => new Promise((resolve) => child.on('close', (...all) => resolve(all)));

/** The arguments of a command that leaves a file, and whether it has. */
function marker() {
  const path = join(makeFolder(), 'ran');
  return {
    args: ['-e', 'fs.writeFileSync(process.argv[1], "")', path],
    hasRun: () => existsSync(path),
  };
}

function nodeTree(spec, options) {
  const tree = spawnTree(process.execPath, [NODE_TREE, JSON.stringify(spec)], options);
  return { tree, fixture: listenTo(tree.child) };
}

test.each([
  [[], 'ERR_INVALID_ARG_TYPE', '"command"'],
  [[''], 'ERR_INVALID_ARG_VALUE', '"command"'],
  [['a\0b'], 'ERR_INVALID_ARG_VALUE', '"command"'],
  [['true', 'a'], 'ERR_INVALID_ARG_TYPE', '"args"'],
  [['true', ['a\0ub']], 'ERR_INVALID_ARG_VALUE', '"args[0]"'],
  [['true', [], 'a'], 'ERR_INVALID_ARG_TYPE', '"options"'],
  [['true', { leftover: 'wait' }], 'ERR_INVALID_ARG_VALUE', 'Unknown option "leftover"'],
  [['true', { leftovers: 'keep' }], 'ERR_INVALID_ARG_VALUE', 'options.leftovers'],
  [['true', { timeout: -1 }], 'ERR_OUT_OF_RANGE', 'options.timeout'],
  [['true', { graceMs: Number.NaN }], 'ERR_OUT_OF_RANGE', 'options.graceMs'],
  [['true', { killSignal: 'TERM' }], 'ERR_UNKNOWN_SIGNAL', 'options.killSignal'],
  [['true', { killSignal: 'SIGKILL', escalate: false }], 'ERR_INVALID_ARG_VALUE', 'escalate'],
  [['true', { signal: 'SIGTERM' }], 'ERR_INVALID_ARG_TYPE', 'options.signal'],
  [['true', { uid: 1.5 }], 'ERR_OUT_OF_RANGE', 'options.uid'],
  [['true', { cwd: 1 }], 'ERR_INVALID_ARG_TYPE', 'options.cwd'],
  [['true', { cwd: '/\0u0' }], 'ERR_INVALID_ARG_VALUE', 'options.cwd'],
  [['true', { argv0: '\0' }], 'ERR_INVALID_ARG_VALUE', 'options.argv0'],
  [['true', { env: { A: 'secret\0' } }], 'ERR_INVALID_ARG_VALUE', 'Received "A"'],
  [['true', { stdio: 'ipc' }], 'ERR_INVALID_ARG_VALUE', 'options.stdio'],
  [['true', { stdio: [{}] }], 'ERR_INVALID_ARG_VALUE', 'stdio'],
])('spawnTree(...%j) throws %s', (args, code, words) => {
  const message = expect.stringContaining(words);
  expect(() => spawnTree(...args)).toThrow(expect.objectContaining({ code, message }));
});

test('root is the command, even one that exits at once', async () => {
  const { root, child } = spawnTree(process.execPath, ['--version']);
  expect(root).toMatchObject({ pid: child.pid, startToken: expect.any(String) });
  await closeOf(child);
});

test('a signal that is aborted already starts nothing', async () => {
  const { args, hasRun } = marker();
  const tree = spawnTree(process.execPath, args, { signal: AbortSignal.abort('why') });
  const closed = closeOf(tree.child);
  const exited = new Promise((resolve) => tree.child.on('exit', (...status) => resolve(status)));
  const [error] = await once(tree.child, 'error');
  expect(error).toMatchObject({ name: 'AbortError', code: 'ABORT_ERR', cause: 'why' });
  await Promise.all([closed, tree.wait()]);
  expect(await exited).toEqual([null, 'SIGTERM']); // as under spawn
  expect([tree.root, tree.child.pid, tree.child.kill(), hasRun()]).toEqual([
    null,
    undefined,
    false,
    false,
  ]);
});

test('the tree of a command that never started is empty', async () => {
  const tree = spawnTree('no-such-command');
  await once(tree.child, 'error');
  expect([tree.root, tree.members(), tree.toJSON()]).toEqual([null, [], []]);
  expect((await tree.kill()).processes).toEqual([]);
  await tree.wait();
});

test('child is a target like any ChildProcess', async () => {
  const { tree, fixture } = nodeTree({ children: [{}] }, { leftovers: 'wait' });
  const pids = await fixture.all('ready', 2);
  expect(identify(tree.child).startToken).toBe(tree.root.startToken);
  await killTree(tree.child);
  expect(living(pids)).toEqual([]);
  await tree.wait();
});

test('child.kill() reaches the command alone, and disposal the rest', async () => {
  const { tree, fixture } = nodeTree({ children: [{ label: 'child' }] }, { leftovers: 'wait' });
  const child = await fixture.one('child');
  tree.child.kill();
  await fixture.exited;
  expect(tree.members().map(({ pid }) => pid)).toContain(child);
  await tree[Symbol.asyncDispose]();
  expect(isAlive(child)).toBe(false);
});

test('a saved tree can be killed after release(), and child still reports', async () => {
  const { signal } = new AbortController();
  const { tree, fixture } = nodeTree({ children: [{}] }, { signal });
  const pids = await fixture.all('ready', 2);
  const saved = JSON.stringify(tree);
  tree.release();
  expect(getEventListeners(signal, 'abort')).toEqual([]);
  expect([tree.members(), (await tree.kill()).processes]).toEqual([[], []]);
  expect(living(pids)).toEqual(pids);
  await Promise.all([killTree(JSON.parse(saved)), fixture.exited]);
  expect(living(pids)).toEqual([]);
});

posixTest("the command's exit does not cut short the grace of a kill", async () => {
  const script = '[ record say child await say on exit ] say ready'.split(' ');
  const tree = spawnTree(ACTOR, script, { killSignal: 'SIGKILL' });
  const fixture = listenTo(tree.child);
  const [child] = [await fixture.one('child'), await fixture.one('ready')];
  const killing = tree.kill({ killSignal: 'SIGTERM', graceMs: 60_000 });
  await fixture.exited;
  process.kill(child, 'SIGUSR1');
  await fixture.one('on');
  expect((await killing).escalated).toBe(false);
});

posixTest('wait() rejects if the leftovers could not be killed', async () => {
  const script = 'ignore-term [ say leftover ] exit'.split(' ');
  const tree = spawnTree(ACTOR, script, { escalate: false, graceMs: 10, detached: true });
  await expect(tree.wait()).rejects.toMatchObject({ code: 'ETIMEDOUT' });
  await tree.kill({ escalate: true });
});

linuxTest('a real-time signal is never told as success', async () => {
  const { child } = spawnTree('sleep', ['60']);
  child.kill(40);
  expect(await closeOf(child)).toEqual([168, null]);
});

linuxTest('env does not reach the keeper, whose loader would obey it', async () => {
  const env = { LD_PRELOAD: '/no/such/library.so' };
  const complaints = await text(spawnTree('/bin/true', { env }).child.stderr);
  expect(complaints).toBe(spawnSync('/bin/true', { env, encoding: 'utf8' }).stderr);
});

rootTest(
  'a command of another user is still killed, and an EPERM is thrown as by spawn',
  async () => {
    const tree = spawnTree(ACTOR, ['say', 'ready'], { uid: NOBODY, gid: NOBODY, cwd: '/' });
    const pid = await listenTo(tree.child).one('ready');
    await tree.kill();
    expect(isAlive(pid)).toBe(false);

    const failure = await scenario(
      ({ spawnTree, failureOf, input }) => {
        process.setuid(input);
        return failureOf(() => spawnTree('true', { uid: 0 }));
      },
      { input: NOBODY, from: copyPackage() },
    );
    expect(failure).toMatchObject({ code: 'EPERM', syscall: 'spawn' });
  },
);

describe('a keeper that cannot run is an error, and the command does not run without it', () => {
  const faults = {
    missing: (path) => rmSync(path),
    'not executable': (path) => chmodSync(path, 0o644),
    silent: (path) => writeFileSync(path, '#!/bin/sh\n'),
  };
  for (const [fault, cause] of Object.entries(faults)) {
    posixTest(fault, async () => {
      const [copy, { args, hasRun }] = [copyPackage(), marker()];
      cause(join(copy, 'build/Release/proctable-keeper'));
      const error = await scenario(
        async ({ spawnTree, failureOf, input }) => {
          const { child } = spawnTree(process.execPath, input);
          const failed = failureOf(() => new Promise((_, reject) => child.on('error', reject)));
          await new Promise((resolve) => child.on('close', resolve));
          return failed;
        },
        { input: args, from: copy },
      );
      expect(error).toMatchObject({ name: 'ProcessTableError', code: 'ERR_KEEPER_FAILED' });
      expect(error.message).toContain(realpathSync(copy));
      expect(hasRun()).toBe(false);
    });
  }
});

posixTest('the keeper refuses to be run by hand', () => {
  for (const args of [[], ['3'], ['1'], ['--help']]) {
    const { status, stderr } = spawnSync(keeperPath(), args, { encoding: 'utf8' });
    expect([status, stderr]).toEqual([2, expect.stringContaining('spawnTree')]);
  }
});

linuxTest('the keeper drops descriptors that the owner itself inherited', async () => {
  const isHeld = await scenario(
    ({ spawnTree, ACTOR, require }) => {
      const { root } = spawnTree(ACTOR, ['await']);
      return require('node:fs').existsSync(`/proc/${root.ppid}/fd/40`);
    },
    { under: ['bash', '-c', 'exec "$@" 40</dev/zero', 'bash'] },
  );
  expect(isHeld).toBe(false);
});

linuxTest('out of descriptors, it fails as spawn does and starts nothing', async () => {
  const codes = await scenario(
    async ({ spawnTree, require }) => {
      const { openSync, closeSync } = require('node:fs');
      const outcomeOf = ({ child }) =>
        new Promise((resolve) =>
          child.on('error', ({ code }) => resolve(code)).on('exit', resolve),
        );
      await outcomeOf(spawnTree('true'));
      const outcomes = new Set();
      for (let free = 0; free < 16; free++) {
        const held = [];
        try {
          for (;;) held.push(openSync('/dev/null'));
        } catch {
          for (const fd of held.splice(0, free)) closeSync(fd);
        }
        const tree = spawnTree('true');
        for (const fd of held) closeSync(fd);
        outcomes.add(await outcomeOf(tree));
      }
      return [...outcomes];
    },
    { under: ['sh', '-c', 'ulimit -n 100 && exec "$@"', 'sh'] },
  );
  expect(codes).toEqual(['EMFILE', 0]);
});

linuxTest('no descriptor and no keeper is left, however a tree ends', async () => {
  await scenario(async ({ spawnTree, failureOf, ACTOR, openDescriptors, allStats, until }) => {
    const endings = [
      () => spawnTree('true').wait(),
      () => spawnTree(ACTOR, ['[', ']']).kill(),
      () => spawnTree(ACTOR, ['[', ']', 'exit']).wait(),
      () => spawnTree(ACTOR, [], { timeout: 1, stdio: ['ipc'] }).wait(),
      () => spawnTree('true').release(),
      () => spawnTree('no-such-command').child.on('error', () => {}),
      () => failureOf(() => spawnTree('/dev/null/x')),
      () => failureOf(() => spawnTree('true', { stdio: [{}] })),
    ];
    const count = () => openDescriptors().filter((file) => /socket|pidfd/.test(file)).length;
    const before = count();
    for (const end of endings) await end();
    await until(() => count() === before && !allStats().some(({ ppid }) => ppid === process.pid));
  });
});

test('reading the table loads neither child_process nor net', () => {
  const main = fileURLToPath(new URL('../../dist/index.js', import.meta.url));
  const script = join(makeFolder(), 'import.cjs');
  writeFileSync(
    script,
    'require(process.argv[2]).snapshot(); console.log(process.moduleLoadList.join());',
  );
  const { stdout } = spawnSync(process.execPath, [script, main], { encoding: 'utf8' });
  expect(stdout).toMatch(/NativeModule fs\b/);
  expect(stdout).not.toMatch(/NativeModule (child_process|net|os)\b/);
});
