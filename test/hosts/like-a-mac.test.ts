// What `suite.mjs --like-a-mac` takes away. Each test expects the thing on Linux, so that its way of
// looking is known to work, and expects it gone in that mode and on a Mac.
import { spawn, spawnSync } from 'node:child_process';
import { accessSync, constants, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { contain, identify, spawnTree } from '../../src/index.js';
import { currentSystem } from '../../src/system/current.js';
import { keeperPath } from '../../src/system/load.js';
import { ACTOR, actor, listenTo } from '../support/fixtures.mjs';
import { isAlive, stateOf, until } from '../support/kernel.mjs';
import { compiledOnce } from '../support/made-once.mjs';
import { hasPidfds, isLinux, isWindows, posixTest, testIf } from '../support/needs.js';
import { isLikeAMac } from '../support/platform.mjs';
import { scenario } from '../support/scenario.js';

const macTest = testIf(!isLinux && !isWindows, 'macOS, or --like-a-mac');

posixTest('only Linux has a subreaper', async () => {
  const { containment } = await spawnTree(ACTOR, []).kill();
  expect(containment).toBe(isLinux ? 'kernel' : 'observed');
});

posixTest('only Linux has a mark and pidfds', async () => {
  const handle = currentSystem().open(identify(await actor('say ready').one('ready')));
  const seen = { isMarked: handle.mark(1), isHeld: handle.held };
  handle.close();
  expect(seen).toEqual({ isMarked: isLinux, isHeld: hasPidfds });
});

posixTest('only Linux has a PID clock', () => {
  expect(currentSystem().pidClock() !== null).toBe(isLinux);
});

posixTest("only Linux lists a process's children", async () => {
  // In a Node that has reaped no child, as it is not told otherwise.
  const isListed = await scenario(
    ({ require, input }) => Boolean(require(input).listChildrenEver?.()),
    { input: join(dirname(keeperPath()), 'proctable.node') },
  );
  expect(isListed).toBe(isLinux);
});

posixTest('only Linux has sockets that are no files', () => {
  const tree = contain('true');
  const [, address] = tree.args;
  tree.release();
  expect(address.startsWith('@')).toBe(isLinux);
});

// With no environment, as tests start programs with any.
const sigwaiter = () =>
  listenTo(spawn(compiledOnce(join(import.meta.dirname, 'sigwaiter.c')), { env: {} }));

posixTest('only Linux reports SA_RESETHAND', async () => {
  expect(await sigwaiter().one('flag')).toBe(isLinux ? 1 : 0);
});

posixTest('only on Linux does SIGTERM end a process that is in sigwait()', async () => {
  const waiter = sigwaiter();
  const pid = await waiter.one('ready');
  await until(() => stateOf(pid) === 'S');
  // Linux decides as the signal is sent whether it is fatal, so the stop comes too late to save it.
  process.kill(pid, 'SIGTERM');
  process.kill(pid, 'SIGSTOP');
  await until(() => stateOf(pid) === 'T' || !isAlive(pid));
  expect(isAlive(pid)).toBe(!isLinux);
});

for (const [signal, words] of [
  ['SIGTERM', 'say ready await'],
  ['SIGALRM', 'say ready await'],
  ['SIGALRM', 'hold-term say ready await-term'],
]) {
  posixTest(`${signal} ends an actor at "${words}" on every system`, async () => {
    const fixture = actor(words);
    const { child, exited } = fixture;
    const pid = await fixture.one('ready');
    await until(() => stateOf(pid) === 'S');
    child.kill(signal);
    await exited;
    expect(child.signalCode).toBe(signal);
  });
}

testIf(isLikeAMac, '--like-a-mac')(
  "the user, the programs and the temporary folder are like a Mac's",
  () => {
    expect(process.getuid()).not.toBe(0);
    const run = (script) => spawnSync('/bin/sh', ['-c', script]).status;
    expect([run('test -n "$BASH_VERSION"'), run('setsid true') === 0]).toEqual([0, false]);
    expect(realpathSync(tmpdir())).not.toBe(tmpdir());
  },
);

macTest("node-pty's helper can be run", () => {
  const prebuilds = join(import.meta.dirname, '../../node_modules/node-pty/prebuilds');
  for (const folder of ['darwin-arm64', 'darwin-x64']) {
    expect(() => accessSync(join(prebuilds, folder, 'spawn-helper'), constants.X_OK)).not.toThrow();
  }
});
