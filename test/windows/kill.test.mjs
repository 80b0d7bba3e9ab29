import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import * as api from 'proctable';
import { ascending, evaluate, isAlive, pidsOf, startChain, test } from './support.mjs';

const { killTree, killTreeSync, sendSignal, signalTree, waitForExit } = api;

const outcomeOf = (report, pid) => report.processes.find((entry) => entry.pid === pid)?.outcome;

test('ending the root alone leaves the rest, so these tests can fail', async (t) => {
  const { pids, rows, exited } = await startChain(t, 2);
  assert.equal(sendSignal(rows[0], 'SIGTERM'), 'sent');
  assert.deepEqual(await exited, [1, null]);
  assert.deepEqual(pids.map(isAlive), [false, true, true]);
  assert.match(sendSignal(rows[0], 'SIGTERM'), /^(gone|reused)$/);
});

for (const kill of [killTree, killTreeSync]) {
  test(`${kill.name} ends a tree at once, and nobody else`, async (t) => {
    const [tree, bystander] = await Promise.all([startChain(t, 2), startChain(t, 0)]);
    const report = await kill(tree.child, { graceMs: 60_000 });

    assert.deepEqual(tree.pids.filter(isAlive), []);
    assert.ok(isAlive(bystander.child.pid));
    assert.deepEqual(ascending(pidsOf(report.processes)), ascending(tree.pids));
    for (const pid of tree.pids) assert.equal(outcomeOf(report, pid), 'killed');
    assert.ok(report.durationMs < 30_000);
  });
}

test('a tree is killed through Toolhelp32 too', async (t) => {
  const { pids } = await startChain(t, 2);
  const report = evaluate(`api.killTree(${pids[0]})`, { env: { PROCTABLE_TOOLHELP: '1' } });
  assert.deepEqual(pids.filter(isAlive), []);
  assert.deepEqual(ascending(pidsOf(report.processes)), ascending(pids));
});

test('includeRoot and spare leave processes alone', async (t) => {
  const { pids } = await startChain(t, 3);
  await killTree(pids[0], { includeRoot: false, spare: ({ pid }) => pid === pids[2] });
  assert.deepEqual(pids.map(isAlive), [true, false, true, true]);
});

test('signalTree reaches every member', async (t) => {
  const { pids, rows } = await startChain(t, 1);
  assert.deepEqual(ascending(pidsOf(signalTree(rows[0]))), ascending(pids));
  await waitForExit(rows);
  assert.deepEqual(pids.filter(isAlive), []);
});

test('signal 0 and the signals that Windows lacks end nothing', async (t) => {
  const { child, ask } = await startChain(t, 0);
  assert.equal(sendSignal(child, 0), 'sent');
  assert.throws(() => sendSignal(child, 'SIGWINCH'), { code: 'ENOTSUP' });
  assert.throws(() => signalTree(child, 'SIGWINCH'), { code: 'ENOTSUP' });
  assert.throws(() => api.signalGroup(child, 'SIGTERM'), { code: 'ENOTSUP' });
  await assert.rejects(async () => api.killGroup(child), { code: 'ENOTSUP' });
  await ask('burn', 0);
});

test('a process will not kill its own parent', async () => {
  // Both are this test's own, so a broken guard could hit nothing else.
  const inner = `require('proctable').killTree(process.ppid).catch((error) => console.log(error.code))`;
  const outer = `String(child_process.execFileSync(process.execPath, ['-e', ${JSON.stringify(inner)}]))`;
  assert.equal(evaluate(outer).trim(), 'ERR_UNSAFE_TARGET');
});

test('waitForExit waits for a process that is not our child', async (t) => {
  const { pids, rows } = await startChain(t, 1);
  await assert.rejects(waitForExit(rows[1], { signal: AbortSignal.timeout(100) }));
  const exit = waitForExit(rows[1]);
  process.kill(pids[1]);
  await exit;
  assert.deepEqual(pids.map(isAlive), [true, false]);
});

test('a Worker can be ended in the middle of a wait', async (t) => {
  const { child } = await startChain(t, 0);
  const script = `const { parentPort, workerData } = require('node:worker_threads');
    import(workerData.url).then((api) => {
      api.waitForExit(workerData.pid);
      parentPort.postMessage('waiting');
    });`;
  const workerData = { url: import.meta.resolve('proctable'), pid: child.pid };
  const worker = new Worker(script, { eval: true, workerData });
  await once(worker, 'message');
  await worker.terminate();
  assert.equal(outcomeOf(await killTree(child), child.pid), 'killed');
});

test('each signal for which Node terminates a process does so here', async (t) => {
  const signals = ['SIGTERM', 'SIGKILL', 'SIGINT', 'SIGQUIT'];
  const { pids, rows } = await startChain(t, signals.length - 1);
  for (const [i, signal] of signals.entries()) assert.equal(sendSignal(rows[i], signal), 'sent');
  await waitForExit(rows);
  assert.deepEqual(pids.filter(isAlive), []);
});

test('a root that has exited leads to its orphans while Node still holds it', async (t) => {
  const { child, pids } = await startChain(t, 2);
  child.kill();
  // Node closes its handle in the event loop, so this must not return there.
  for (const end = Date.now() + 30_000; api.status(child) !== 'gone'; ) {
    assert.ok(Date.now() < end);
  }
  killTreeSync(child);
  assert.deepEqual(pids.filter(isAlive), []);
});

test('killOnExit ends a tree from the exit handler', async (t) => {
  const { pids } = await startChain(t, 1);
  evaluate(`(api.track(${pids[0]}, { killOnExit: true }), setImmediate(process.exit), null)`);
  assert.deepEqual(pids.filter(isAlive), []);
});
