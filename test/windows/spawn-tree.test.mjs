import assert from 'node:assert/strict';
import childProcess from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { contain, identify, killTree, snapshot, spawnTree, waitForExit } from 'proctable';
import { fixture, isAlive, makeFolder, pidsOf, pin, programTest, TREE, test } from './support.mjs';

const OWNER = fixture('owner.mjs');
const stdio = ['ignore', 'ignore', 'ignore', 'ipc'];
const closeOf = (child) => new Promise((resolve) => child.on('close', (...all) => resolve(all)));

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

test('a busy leftover is waited for, with its parent, and an endless one is ended', async () => {
  const file = join(makeFolder('busy-'), 'result');
  // It computes, as Wine counts no reads or writes.
  const work = (ms) =>
    `fs.writeSync(1, '!'); for (const end = Date.now() + ${ms}; Date.now() < end; );`;
  const start = (script) => `child_process.spawn(process.execPath,
    ['-e', ${JSON.stringify(script)}, process.argv[1]], { detached: true })`;
  const run = async (worker, lingerMs) => {
    const parent = `${start(worker)}.on('exit', () => fs.writeFileSync(process.argv[1], 'moved'))
      .stdout.pipe(process.stdout)`;
    const command = `${start(parent)}.stdout.once('data', () => process.exit())`;
    await spawnTree(process.execPath, ['-e', command, file], { lingerMs }).result();
  };
  const startedAt = Date.now();
  await run(work(60_000), 300);
  assert.ok(Date.now() - startedAt < 50_000);
  writeFileSync(file, '');
  await run(work(2000), 60_000);
  assert.equal(readFileSync(file, 'utf8'), 'moved');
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
  await closeOf(tree.child);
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

test('result() tells of the status, the leftovers and the reason', async (t) => {
  const { tree, pids } = await startChain(t);
  process.kill(pids[0]);
  const { report, ...rest } = await tree.result();
  assert.deepEqual([rest.exitCode, rest.reason, pids.filter(isAlive)], [1, 'exit', []]);
  for (const pid of pids.slice(1)) assert.ok(pidsOf(report.processes).includes(pid));

  const timedOut = spawnTree(process.execPath, [TREE, '0'], {
    stdio,
    timeout: 1,
    killSignal: 'SIGKILL',
  });
  assert.equal((await timedOut.result()).reason, 'timeout');
  assert.equal(timedOut.child.exitCode, 1);
});

test('a limit kills the tree, and the CPU time outlasts it', async () => {
  const limits = { cpuTimeMs: 1500 };
  const tree = spawnTree(process.execPath, ['-e', 'while (process.uptime() < 60);'], { limits });
  const { reason, limit, cpuTimeMs } = await tree.result();
  assert.deepEqual([reason, limit, isAlive(tree.child.pid)], ['limit', 'cpuTimeMs', false]);
  assert.ok(cpuTimeMs > 1500);
});

test('contain() gives the command as it is, and attach() puts it in a Job', async (t) => {
  const tree = contain(process.execPath, [TREE, '2']);
  assert.deepEqual([tree.command, tree.args], [process.execPath, [TREE, '2']]);
  const child = childProcess.spawn(tree.command, tree.args, { stdio, detached: true });
  tree.attach(child);
  const [pids] = await once(child, 'message');
  pin(t, pids);

  const second = childProcess.spawn(tree.command, [TREE, '0'], { stdio });
  assert.throws(() => tree.attach(second), { code: 'ERR_INVALID_STATE' });
  await once(second, 'exit');

  child.kill();
  const { signal, reason } = await tree.result();
  assert.deepEqual([signal, reason, pids.filter(isAlive)], ['SIGTERM', 'exit', []]);
});

test('attach() refuses the caller, and a process that is older', async () => {
  const script = `const tree = require('proctable').contain('x');
    for (const pid of [process.pid, process.ppid]) {
      try { tree.attach({ pid }); } catch (error) { console.log(error.code); }
    }
    tree.killSync();`;
  const cwd = fileURLToPath(new URL('.', import.meta.url));
  const { stdout, status } = childProcess.spawnSync(process.execPath, ['-e', script], { cwd });
  assert.deepEqual([`${stdout}`, status], ['ERR_UNSAFE_TARGET\n'.repeat(2), 0]);
});

test('contain() learns the exit code of a process that is given by its PID', async () => {
  const tree = contain(process.execPath, ['-e', 'process.stdin.on("data", () => process.exit(7))']);
  const child = childProcess.spawn(tree.command, tree.args);
  tree.attach({ pid: child.pid });
  child.stdin.write('\n');
  assert.equal((await tree.result()).exitCode, 7);
});

programTest('a child that asks for breakaway starts, and is held all the same', async (t) => {
  const line = `"${process.execPath}" -e "setTimeout(() => {}, 60000)"`;
  const tree = spawnTree(fixture('program.exe'), ['breakaway', line], { leftovers: 'wait' });
  const exited = once(tree.child, 'exit');
  tree.child.stdin.end('\n');
  const pid = Number((await once(tree.child.stdout, 'data'))[0]);
  assert.notEqual(pid, 0);
  pin(t, [pid]);
  await exited;
  assert.ok(pidsOf(tree.members()).includes(pid));
  await tree.kill();
  assert.equal(isAlive(pid), false);
});

test("a console's host is no leftover, and does not count towards a limit", async () => {
  const script = 'setTimeout(() => {}, 1000)';
  const tree = spawnTree(process.execPath, ['-e', script], {
    limits: { processes: 1 },
    pollMs: 20,
  });
  const { exitCode, reason, report } = await tree.result();
  assert.deepEqual([exitCode, reason, report?.escalated ?? false], [0, 'exit', false]);
});

/** As node-pty's is from 1.2: it has no process until `start` is called. */
function pendingTerminal(t, { command, args }) {
  const terminal = { pid: 0, onExit() {}, _agent: {} };
  const start = () => {
    const child = childProcess.spawn(command, args, { stdio, detached: true });
    terminal.pid = child.pid;
    pin(t, [child.pid]);
    return child;
  };
  return { terminal, start };
}

test('attach() waits for the PID of a terminal, and then puts it in the Job', async (t) => {
  const tree = contain(process.execPath, [TREE, '2']);
  const { terminal, start } = pendingTerminal(t, tree);
  tree.attach(terminal);
  assert.equal(tree.root, null);
  const child = start();
  const [pids] = await once(child, 'message');
  pin(t, pids);
  assert.equal(tree.root.pid, child.pid);
  child.kill();
  await tree.result();
  assert.deepEqual(pids.filter(isAlive), []);
});

test('a terminal whose tree was killed before it had a PID is terminated when it has', async (t) => {
  const tree = contain(process.execPath, [TREE, '0']);
  const { terminal, start } = pendingTerminal(t, tree);
  tree.attach(terminal);
  await tree.kill();
  assert.deepEqual(await once(start(), 'exit'), [1, null]);
  await assert.rejects(tree.result(), { code: 'ERR_NEVER_STARTED' });
});

test('a terminal that fails to start is a command that never started', async (t) => {
  const tree = contain('cmd.exe');
  const { terminal } = pendingTerminal(t, tree);
  tree.attach(terminal);
  // Its worker would keep the event loop alive.
  const worker = setInterval(() => Object.assign(terminal._agent, { _exitCode: 267 }), 10);
  t.after(() => clearInterval(worker));
  await assert.rejects(tree.result(), { code: 'ERR_NEVER_STARTED' });
});
