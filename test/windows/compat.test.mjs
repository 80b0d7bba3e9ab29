import assert from 'node:assert/strict';
import { promisify } from 'node:util';
import { status, track, waitForExit } from 'proctable';
import pidtree from 'proctable/pidtree';
import pidusage from 'proctable/pidusage';
import psList from 'proctable/ps-list';
import psTree from 'proctable/ps-tree';
import treeKill from 'proctable/tree-kill';
import { ascending, evaluate, isAlive, pidsOf, startChain, test } from './support.mjs';

const NO_SUCH_PID = 2 ** 30 - 4;

const kill = (...args) => new Promise((resolve) => treeKill(...args, (...given) => resolve(given)));

/** Without the console hosts that Windows adds to a tree. */
const among = (pids, found) => found.filter((pid) => pids.includes(pid));

test('tree-kill terminates the tree whatever the signal, and answers as exec does', async (t) => {
  const { pids, rows } = await startChain(t, 2);
  const bystander = await startChain(t, 0);
  assert.deepEqual(await kill(String(pids[0]), 'SIGHUP'), [null, '', '']);
  await waitForExit(rows);
  assert.deepEqual([...pids, ...bystander.pids].filter(isAlive), bystander.pids);
});

test("tree-kill gives taskkill's exit status for a missing process", async () => {
  const [error, stdout, stderr] = await kill(NO_SUCH_PID);
  assert.deepEqual([error.code, stdout], [128, '']);
  assert.equal(stderr, `ERROR: The process "${NO_SUCH_PID}" not found.\r\n`);
});

test('tree-kill without a callback does not end the program', () => {
  const expression = `new Promise((resolve) => {
    const kill = require('proctable/tree-kill');
    process.removeAllListeners('warning').on('warning', ({ code }) => resolve(code));
    kill(${NO_SUCH_PID});
    kill(2 ** 40);
  })`;
  assert.equal(evaluate(expression), 'ERR_OUT_OF_RANGE');
});

test('tree-kill refuses 0 and negative PIDs', () => {
  for (const pid of [0, -1]) assert.throws(() => treeKill(pid), { code: 'ERR_OUT_OF_RANGE' });
});

test('pidtree walks the chain, and knows a missing process', async (t) => {
  const { pids } = await startChain(t, 2);
  assert.deepEqual(among(pids, await pidtree(pids[0])), pids.slice(1));
  const [root] = await pidtree(pids[0], { root: true, advanced: true });
  assert.deepEqual(root, { ppid: process.pid, pid: pids[0] });
  assert.deepEqual(among(pids, await pidtree(-1)), ascending(pids));
  await assert.rejects(pidtree(NO_SUCH_PID), { message: 'No matching pid found' });
});

test('ps-tree gives strings, and no state', async (t) => {
  const { pids } = await startChain(t, 1);
  const rows = await promisify(psTree)(pids[0]);
  assert.deepEqual(
    rows.find(({ PID }) => PID === String(pids[1])),
    { PPID: String(pids[0]), PID: String(pids[1]), STAT: '', COMMAND: 'node.exe' },
  );
  assert.deepEqual(await promisify(psTree)(NO_SUCH_PID), []);
});

test('the processes that have no parent descend from 0', async () => {
  const tops = pidsOf((await psList()).filter(({ pid, ppid }) => ppid === 0 && pid !== 0));
  assert.notDeepEqual(tops, []);
  assert.deepEqual(among(tops, await pidtree(0)), tops);
});

test('ps-list has only pid, ppid and name, and ignores `all`', async (t) => {
  const { child } = await startChain(t, 0);
  for (const options of [undefined, { all: false }]) {
    const entry = (await psList(options)).find(({ pid }) => pid === child.pid);
    assert.deepEqual(entry, { pid: child.pid, ppid: process.pid, name: 'node.exe' });
  }
});

test('pidusage measures the CPU used between two calls', async (t) => {
  const { child, ask } = await startChain(t, 0);
  const first = await pidusage(child.pid);
  await ask('burn', 400);
  const { cpu, ctime, elapsed, memory, ppid } = await pidusage(child.pid);
  const usedMs = (cpu / 100) * (elapsed - first.elapsed);

  assert.deepEqual([first.cpu, ppid], [0, process.pid]);
  assert.ok(usedMs > 350 && Math.abs(usedMs - (ctime - first.ctime)) < 40, `used ${usedMs} ms`);
  assert.ok(memory > 2 ** 20);
});

test('a process that has exited is missing, though a handle to it is open', async (t) => {
  // A grandchild, because the caller's own child is gone as soon as it has exited.
  const [, pid] = (await startChain(t, 1)).pids;
  const held = track(pid);
  t.after(() => held.release());
  process.kill(pid);
  // The tree closes its handle in the event loop, so this must not return there.
  for (const end = Date.now() + 30_000; isAlive(pid); ) assert.ok(Date.now() < end);
  assert.equal(status(held.root), 'zombie');

  const message = 'No matching pid found';
  await assert.rejects(pidusage([pid]), { message, code: 'ENOENT' });
  await assert.rejects(pidtree(pid), { message });
  assert.deepEqual(Object.keys(await pidusage([pid, process.pid])), [String(process.pid)]);
  assert.deepEqual(among([pid], pidsOf(await psList())), []);
  assert.equal((await kill(pid))[0].code, 128);
});
