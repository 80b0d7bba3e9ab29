import assert from 'node:assert/strict';
import childProcess from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { identify, killTree, snapshot, spawnTree, waitForExit } from 'proctable';
import { isAlive, makeFolder, pidsOf, TREE, test } from './support.mjs';

const OWNER = fileURLToPath(new URL('fixtures/owner.mjs', import.meta.url));
const stdio = ['ignore', 'ignore', 'ignore', 'ipc'];
const closeOf = (child) => new Promise((resolve) => child.on('close', (...all) => resolve(all)));

/** Ends the processes with the test. */
function pin(t, pids) {
  const rows = pids.map((pid) => identify(pid));
  t.after(() => killTree(rows));
  return rows;
}

async function startChain(t, options) {
  const tree = spawnTree(process.execPath, [TREE, '2'], { stdio, ...options });
  const [pids] = await once(tree.child, 'message');
  pin(t, pids);
  return { tree, pids };
}

async function startOwner(t, ...args) {
  const owner = childProcess.spawn(process.execPath, [OWNER, ...args], { detached: true, stdio });
  t.after(() => owner.kill());
  const [pids] = await once(owner, 'message');
  return { owner, pids, rows: pin(t, pids) };
}

test('kill() ends the tree, and no other', async (t) => {
  const [one, other] = await Promise.all([startChain(t), startChain(t)]);
  const report = await one.tree.kill();
  assert.deepEqual(one.pids.filter(isAlive), []);
  assert.deepEqual(other.pids.filter(isAlive), other.pids);
  assert.equal(report.containment, 'observed');
  await one.tree.wait();
});

test('the Job holds a daemon whose parent came and went unseen', async (t) => {
  const daemonize = `const daemon = child_process.spawn(process.execPath,
    ['-e', 'setTimeout(() => {}, 60000)'], { detached: true, stdio: 'ignore' });
    daemon.unref(); fs.writeFileSync(process.argv[1], String(daemon.pid));`;
  const file = join(makeFolder('daemon-'), 'pid');
  const command = `child_process.execFileSync(process.execPath, ['-e', ...process.argv.slice(1)]);`;
  const tree = spawnTree(process.execPath, ['-e', command, daemonize, file], { leftovers: 'wait' });
  // Holding the thread keeps the tree from looking.
  while (isAlive(tree.child.pid)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
  const daemon = Number(readFileSync(file, 'utf8'));
  pin(t, [daemon]);

  assert.equal(snapshot().get(identify(daemon).ppid)?.zombie ?? true, true);
  assert.ok(pidsOf(tree.members()).includes(daemon));
  await tree.kill();
  assert.equal(isAlive(daemon), false);
});

test('leftovers are killed when the command exits', async (t) => {
  const { tree, pids } = await startChain(t);
  tree.child.kill();
  await tree.wait();
  assert.deepEqual(pids.filter(isAlive), []);
});

test("with leftovers: 'wait' they run on until they end", async (t) => {
  const { tree, pids } = await startChain(t, { leftovers: 'wait' });
  tree.child.kill();
  await once(tree.child, 'exit');
  assert.deepEqual(pids.map(isAlive), [false, true, true]);
  await Promise.all([tree.wait(), killTree(pids[1])]);
});

test('an abort kills the tree', async (t) => {
  const abort = new AbortController();
  const { tree, pids } = await startChain(t, { signal: abort.signal, leftovers: 'wait' });
  const failed = once(tree.child, 'error');
  abort.abort();
  await tree.wait();
  assert.deepEqual(pids.filter(isAlive), []);
  assert.equal((await failed)[0].name, 'AbortError');
});

test('a timeout kills the tree', async () => {
  const tree = spawnTree(process.execPath, [TREE, '0'], { stdio, timeout: 1 });
  assert.deepEqual(await closeOf(tree.child), [1, null]);
  assert.ok(tree.child.killed);
});

for (const [when, args] of [
  ['', []],
  [', even what was born before the command was in the Job', ['late']],
]) {
  test(`the tree dies when its owner is terminated${when}`, async (t) => {
    const { owner, pids, rows } = await startOwner(t, ...args);
    assert.deepEqual(pids.filter(isAlive), pids);
    owner.kill('SIGKILL');
    await waitForExit(rows, { signal: AbortSignal.timeout(30_000) });
    assert.deepEqual(pids.filter(isAlive), []);
  });
}

test('the tree dies with its Worker', async (t) => {
  const worker = new Worker(OWNER);
  const [pids] = await once(worker, 'message');
  const rows = pin(t, pids);
  await worker.terminate();
  await waitForExit(rows, { signal: AbortSignal.timeout(30_000) });
  assert.deepEqual(pids.filter(isAlive), []);
});

test('after release() the tree outlives its owner', async (t) => {
  const { owner, pids, rows } = await startOwner(t, 'release');
  owner.kill('SIGKILL');
  await once(owner, 'exit');
  const anyExit = rows.map((row) => waitForExit(row, { signal: AbortSignal.timeout(1000) }));
  await assert.rejects(Promise.any(anyExit));
  assert.deepEqual(pids.filter(isAlive), pids);
});

test('child is what spawn returns', async () => {
  const { child, root } = spawnTree('echo hello& exit 3', { shell: true });
  const [output, status] = await Promise.all([text(child.stdout), closeOf(child)]);
  assert.deepEqual([output.trim(), status], ['hello', [3, null]]);
  assert.equal(root?.pid ?? child.pid, child.pid);
});

test('what does not start is an error event, and an empty tree', async () => {
  const cases = [
    ['no-such-command', {}, 'ENOENT'],
    [process.execPath, { signal: AbortSignal.abort() }, 'ABORT_ERR'],
  ];
  for (const [command, options, code] of cases) {
    const tree = spawnTree(command, options);
    assert.equal((await once(tree.child, 'error'))[0].code, code);
    assert.deepEqual([tree.root, tree.members()], [null, []]);
    await tree.wait();
  }
});
