// A grace that is longer than the test's time-out shows that a kill has not waited it out.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { killTree, killTreeSync, spawnTree } from 'proctable';
import treeKill from 'proctable/tree-kill';
import { evaluate, fixture, isAlive, makeFolder, pin, programTest, test } from './support.mjs';

const ENDLESS = { graceMs: 600_000 };
const SAVER = fixture('saver.mjs');
const hidden = { windowsHide: true };

/** A file for each writer, as under Wine two appends to one can overwrite each other. */
function newLog() {
  const path = makeFolder('log-');
  const linesIn = (name) => readFileSync(join(path, name), 'utf8').trim().split('\n');
  return { path, lines: () => readdirSync(path).flatMap(linesIn).sort() };
}

/** `start` is like `spawn`. Resolves once all of the plan runs. */
async function startSaver(t, start, plan = {}, options = {}) {
  const log = newLog();
  const started = start(process.execPath, [SAVER, log.path, 'top', JSON.stringify(plan)], options);
  const child = started.child ?? started;
  const exited = once(child, 'exit');
  const pids = JSON.parse((await once(child.stdout, 'data'))[0]);
  pin(t, pids);
  return { started, child, exited, pids, log };
}

async function runAsker(t, mode, options) {
  const log = newLog();
  const owner = spawn(process.execPath, [fixture('asker.mjs'), log.path, mode], options);
  pin(t, [owner.pid]);
  owner.stderr.pipe(process.stderr);
  return [JSON.parse(await text(owner.stdout)), log.lines()];
}

test('a command under spawnTree is asked once, saves its state, and takes no force', async (t) => {
  const { started, exited, pids, log } = await startSaver(t, spawnTree);
  const reports = await Promise.all([started.kill(ENDLESS), started.kill(ENDLESS)]);
  assert.deepEqual(log.lines(), ['top asked', 'top saved']);
  assert.deepEqual([pids.filter(isAlive), await exited], [[], [0, null]]);
  for (const { escalated, processes } of reports) {
    assert.deepEqual([escalated, processes.filter((it) => it.outcome !== 'exited')], [false, []]);
  }
});

for (const kill of [killTree, killTreeSync]) {
  test(`${kill.name} asks each console that the tree has to itself`, async (t) => {
    const children = [{ name: 'apart', options: hidden, stays: true }];
    const [{ child, pids, log }, bystander] = await Promise.all([
      startSaver(t, spawn, { children }, hidden),
      startSaver(t, spawn, {}, hidden),
    ]);
    await kill(child, ENDLESS); // the child goes with its Node parent
    assert.deepEqual(log.lines(), ['apart asked', 'top asked', 'top saved']);
    assert.deepEqual([pids.filter(isAlive), bystander.log.lines()], [[], []]);
  });
}

test('a console that the owner and a bystander share is never signalled', async (t) => {
  assert.deepEqual(await runAsker(t, 'shared', hidden), [
    [null, 1, 1],
    ['own asked', 'own saved'],
  ]);
});

for (const [who, options] of [
  ['a parent outside the tree', (pids) => [pids[1], {}]],
  ['an excluded root', (pids) => [pids[0], { includeRoot: false }]],
]) {
  test(`nor is one that has ${who} on it`, async (t) => {
    const { pids, log } = await startSaver(t, spawn, { children: [{ name: 'child' }] }, hidden);
    const [target, given] = options(pids);
    await killTree(target, { ...ENDLESS, ...given });
    assert.deepEqual(pids.map(isAlive), [true, false]);
    // A later request is heard after any that came before it.
    await killTree(pids[0], ENDLESS);
    assert.deepEqual(log.lines(), ['top asked', 'top saved']);
  });
}

test('nor one that has a spared member on it', async (t) => {
  const children = [{ name: 'spared' }, { name: 'doomed' }];
  const { pids, log } = await startSaver(t, spawn, { children }, hidden);
  await killTree(pids.slice(1), { ...ENDLESS, spare: ({ pid }) => pid === pids[1] });
  assert.deepEqual([pids.map(isAlive), log.lines()], [[true, true, false], []]);
});

test('a tree that keeps forking is asked all the same', async (t) => {
  for (let round = 0; round < 5; round++) {
    const children = [{ name: 'forker', forks: true }];
    const { started, log } = await startSaver(t, spawnTree, { children });
    // Under Wine a process that gets Ctrl-C as it starts may hang, and its parent with it.
    await started.kill({ graceMs: 15_000 });
    assert.deepEqual(log.lines().slice(-2), ['top asked', 'top saved']);
  }
});

test('one that does not end is terminated after the grace, unless escalate is false', async (t) => {
  const { started, pids, log } = await startSaver(t, spawnTree, { stays: true });
  await assert.rejects(started.kill({ graceMs: 0, escalate: false }), { code: 'ETIMEDOUT' });
  assert.deepEqual(pids.filter(isAlive), pids);
  const { escalated, durationMs } = await started.kill({ graceMs: 3000 });
  assert.deepEqual([escalated, durationMs >= 3000, pids.filter(isAlive)], [true, true, []]);
  assert.deepEqual(log.lines(), ['top asked', 'top asked']);
});

test('a member that cannot be asked lives until the others have ended, and no longer', async (t) => {
  const children = [{ name: 'daemon', options: { detached: true } }];
  const { started, pids, log } = await startSaver(t, spawnTree, { children });
  const { processes } = await started.kill(ENDLESS);
  const outcomes = pids.map((pid) => processes.find((it) => it.pid === pid).outcome);
  assert.deepEqual([outcomes, pids.filter(isAlive)], [['exited', 'killed'], []]);
  assert.deepEqual(log.lines(), ['top asked', 'top saved']);
});

test('what a member starts to clean up gets the rest of the grace', async (t) => {
  const { started, log } = await startSaver(t, spawnTree, { cleansUp: true });
  await started.kill(ENDLESS);
  assert.deepEqual(log.lines(), ['helper saved', 'top asked']);
});

for (const [name, kill] of [
  ['SIGKILL', (child) => killTree(child, { killSignal: 'SIGKILL' })],
  ['the drop-in for tree-kill', (child) => treeKill(child.pid)],
]) {
  test(`${name} asks nobody`, async (t) => {
    const { child, exited, log } = await startSaver(t, spawn, {}, hidden);
    await kill(child);
    assert.deepEqual([await exited, log.lines()], [[1, null], []]);
  });
}

for (const options of [{ detached: true }, { windowsHide: false }]) {
  test(`a command with ${JSON.stringify(options)} is terminated at once`, async (t) => {
    const { started, exited, log } = await startSaver(t, spawnTree, {}, options);
    await started.kill({ ...ENDLESS, escalate: false });
    assert.deepEqual([await exited, log.lines()], [[1, null], []]);
  });
}

test('the command of an owner that ignores Ctrl-C hears it', async (t) => {
  assert.deepEqual(await runAsker(t, 'own', { detached: true }), [
    false,
    ['own asked', 'own saved'],
  ]);
});

programTest("with killOnSignal, the owner's Ctrl-C reaches each command once", async (t) => {
  assert.deepEqual(await runAsker(t, 'key', hidden), [
    [0, 0],
    ['inheriting asked', 'inheriting saved', 'own asked', 'own saved', 'owner asked'],
  ]);
});

test('kills that overlap send one Ctrl-C, also from two programs', async (t) => {
  const { child, log } = await startSaver(t, spawn, {}, hidden);
  await Promise.all([killTree(child, ENDLESS), killTree(child, ENDLESS)]);
  assert.deepEqual(log.lines(), ['top asked', 'top saved']);

  const nested = newLog();
  const owner = spawnTree(process.execPath, [fixture('asker.mjs'), nested.path, 'nested']);
  await once(owner.child.stdout, 'data');
  pin(t, [owner.child.pid]);
  await owner.kill(ENDLESS);
  assert.deepEqual(nested.lines(), ['own asked', 'own saved', 'owner asked']);
});

test('a kill goes on if the helper is missing, or is no program', async (t) => {
  const copy = join(makeFolder('copy-'), 'proctable');
  for (const part of ['dist', 'prebuilds', 'package.json']) {
    const from = fileURLToPath(new URL(`../${part}`, import.meta.resolve('proctable')));
    cpSync(from, join(copy, part), { recursive: true });
  }
  const helper = join(copy, `prebuilds/win32-${process.arch}/proctable-helper.exe`);
  for (const spoil of [() => rmSync(helper), () => writeFileSync(helper, 'MZ')]) {
    spoil();
    const { pids, log } = await startSaver(t, spawn, {}, hidden);
    evaluate(`require(${JSON.stringify(copy)}).killTree(${pids[0]}, ${JSON.stringify(ENDLESS)})`);
    assert.deepEqual([pids.filter(isAlive), log.lines()], [[], []]);
  }
});

programTest('a process that ignores Ctrl-C costs no grace', async (t) => {
  const tree = spawnTree(fixture('program.exe'), ['deaf']);
  await once(tree.child.stdout, 'data');
  pin(t, [tree.child.pid]);
  await tree.kill(ENDLESS);
  assert.equal(isAlive(tree.child.pid), false);
});

programTest('a cmd.exe at its prompt is ended after its child, and holds nobody up', async (t) => {
  const [cmd, log] = [join(makeFolder('shell-'), 'cmd.exe'), newLog()];
  copyFileSync(fixture('program.exe'), cmd);
  const line = [process.execPath, SAVER, log.path, 'server'].map((it) => `"${it}"`).join(' ');
  const waiter = `process.on('SIGINT', () => {});
    child_process.spawn(process.argv[1], ['batch', process.argv[2]], { stdio: 'inherit' })`;
  const tree = spawnTree(process.execPath, ['-e', waiter, cmd, line]);
  await once(tree.child.stdout, 'data');
  const rows = pin(
    t,
    tree.members().map(({ pid }) => pid),
  );
  await tree.kill(ENDLESS);
  assert.deepEqual([tree.child.exitCode, log.lines()], [0, ['server asked', 'server saved']]);
  assert.deepEqual(
    rows.filter(({ pid }) => isAlive(pid)),
    [],
  );
});

async function startWindow(t, manner) {
  const tree = spawnTree(fixture('windowed.exe'), ['window', manner]);
  const chunks = [];
  tree.child.stdout.on('data', (chunk) => chunks.push(chunk));
  const closed = once(tree.child, 'close');
  await once(tree.child.stdout, 'data');
  pin(t, [tree.child.pid]);
  return { tree, end: async () => [(await closed)[0], chunks.join('').trim().split(/\s+/)] };
}

programTest(
  "a member's window is shown, and gets WM_CLOSE, and a stranger's does not",
  async (t) => {
    const [member, stranger] = [await startWindow(t, 'shown'), await startWindow(t, 'shown')];
    await killTree(member.tree.child, ENDLESS);
    assert.deepEqual(await member.end(), [0, ['1', 'closed']]);
    await stranger.tree.kill({ killSignal: 'SIGKILL' });
    assert.deepEqual(await stranger.end(), [1, ['1']]);
  },
);

programTest('a window that stays gets the grace, and one that is hidden gets none', async (t) => {
  const [staying, unseen] = [await startWindow(t, 'stays'), await startWindow(t, 'hidden')];
  await Promise.all([staying.tree.kill({ graceMs: 4000 }), unseen.tree.kill(ENDLESS)]);
  assert.deepEqual(await staying.end(), [1, ['1', 'closed']]);
  assert.deepEqual(await unseen.end(), [1, ['0']]);
});
