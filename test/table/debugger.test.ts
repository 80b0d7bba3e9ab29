// A killed process whose dead threads a debugger has not collected. Its pidfd stays silent.
import { expect, onTestFinished } from 'vitest';
import {
  createSampler,
  identify,
  killTree,
  killTreeSync,
  snapshot,
  status,
  waitForExit,
} from '../../src/index.js';
import { currentSystem } from '../../src/system/current.js';
import { attachDebugger, gdbTest, threadStates } from '../support/debugger.js';
import { actor } from '../support/fixtures.mjs';
import { until } from '../support/kernel.mjs';

async function startDebugged() {
  const pid = await actor('[ threads 3 say ready ]').one('ready');
  await attachDebugger(pid);
  expect(threadStates(pid)).toBe('tttt');
  return identify(pid);
}

async function kill({ pid }) {
  process.kill(pid, 'SIGKILL');
  await until(() => threadStates(pid) === 'ZZZZ');
}

gdbTest('a process whose threads are all zombies is a zombie, and has exited', async () => {
  const target = await startDebugged();
  const read = () => snapshot({ include: ['state', 'footprintBytes'] }).get(target);
  const handle = currentSystem().open(target);
  expect(read()).toMatchObject({ zombie: false, state: 'stopped' });
  expect(handle.hasExited()).toBe(false);

  await kill(target);
  expect(read()).toMatchObject({ zombie: true, state: 'zombie', footprintBytes: 0 });
  expect(status(target)).not.toBe('alive');
  expect(handle.hasExited()).toBe(true);
  handle.close();
});

gdbTest('a sampler sees it die, and its child change parent', async () => {
  const tree = actor('[ [ say child ] threads 3 say ready ]');
  const [pid, child] = [await tree.one('ready'), await tree.one('child')];
  await attachDebugger(pid);
  const plain = createSampler();
  const aged = createSampler({ include: ['name'], maxAgeMs: 600_000 });
  const seenBy = (table) => [table.get(pid).zombie, table.get(child).ppid === pid];
  for (const sampler of [plain, aged, plain, aged]) {
    onTestFinished(sampler.close);
    expect(seenBy(sampler.snapshot())).toEqual([false, true]);
  }

  await kill({ pid });
  expect(seenBy(aged.snapshot())).toEqual([true, false]);
  await until(() => plain.snapshot().get(pid).zombie);
  expect(seenBy(plain.snapshot())).toEqual([true, false]);
});

gdbTest('a wait that began before the kill ends', async () => {
  const target = await startDebugged();
  const waiting = waitForExit(target, { signal: AbortSignal.timeout(20_000) });
  process.kill(target.pid, 'SIGKILL');
  await waiting;
  expect(threadStates(target.pid)).toBe('ZZZZ');
});

for (const end of [killTree, killTreeSync]) {
  gdbTest(`${end.name} proves its death`, async () => {
    const target = await startDebugged();
    const report = await end(target, { graceMs: 0 });
    expect(threadStates(target.pid)).toBe('ZZZZ');
    expect(report.processes).toMatchObject([{ pid: target.pid, outcome: 'killed' }]);
  });
}
