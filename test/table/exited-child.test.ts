// At a child's 'exit' event it is gone from every read, though on Windows Node still holds it then.
import { once } from 'node:events';
import { promisify } from 'node:util';
import { Worker } from 'node:worker_threads';
import { expect, onTestFinished, test } from 'vitest';
import {
  createSampler,
  find,
  identify,
  killTree,
  killTreeSync,
  snapshot,
  snapshotAsync,
  status,
  track,
  waitForExit,
  watch,
} from '../../src/index.js';
import { require } from '../compat/support.js';
import { nodeTree } from '../support/fixtures.mjs';
import { isAlive, until } from '../support/kernel.mjs';
import { isWindows, testIf } from '../support/needs.js';

const windowsTest = testIf(isWindows, 'Windows');
const pidsOf = (rows) => [...rows].map(({ pid }) => pid);

/** Ends the fixture's top process, and gives what `read` returns inside its 'exit' event. */
function atExit({ child }, read) {
  return new Promise((resolve) => {
    child.once('exit', () => resolve((async () => read())()));
    child.stdin.write('\n');
  });
}

async function startChild(spec) {
  const fixture = nodeTree({ exitOnInput: true, ...spec });
  return [fixture, identify(await fixture.one('ready'))];
}

// A tree lets go of a dead root at its next look, so this one's thread is blocked before that.
const HOLD = `const { parentPort, workerData: { api, row } } = require('node:worker_threads');
  require(api).track(row);
  parentPort.postMessage('held');
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60_000);`;

/** A child that has exited and is still held, and the orphan that it left. */
async function heldParent() {
  const [fixture, row] = await startChild({ children: [{ label: 'orphan' }] });
  const orphan = await fixture.one('orphan');
  const orphanRow = identify(orphan);
  const workerData = { api: require.resolve('proctable'), row };
  const holder = new Worker(HOLD, { eval: true, workerData });
  onTestFinished(() => Promise.all([holder.terminate(), killTree(orphanRow)]));
  await once(holder, 'message');
  await atExit(fixture, () => {});
  return { row, orphan };
}

test('it has no status but gone, by any of its names', async () => {
  const [fixture, row] = await startChild();
  const targets = [row, row.pid, row.startToken, fixture.child];
  const seen = await atExit(fixture, () => targets.map((it) => [status(it), identify(it)]));
  expect(seen).toEqual(targets.map(() => ['gone', null]));
});

test('no snapshot or search lists it', async () => {
  const [fixture, row] = await startChild();
  const scopes = [{}, { pids: [row.pid] }, { pids: [row] }, { root: row.pid }, { root: row }];
  scopes.push({ root: process.pid }, { pids: [row.pid], include: ['threads'] });
  const tables = await atExit(fixture, () =>
    Promise.all([
      ...scopes.flatMap((scope) => [snapshot(scope), snapshotAsync(scope)]),
      find({ root: row }),
    ]),
  );
  expect(tables.flatMap((table) => table.get(row) ?? [])).toEqual([]);
});

test('samplers and watches drop it, and report its exit', async () => {
  const [fixture, row] = await startChild();
  const tree = track(row);
  onTestFinished(() => tree.release());
  const scopes = [{}, { pids: [row.pid] }, { pids: [row] }, { root: row }, { root: tree }];
  const samplers = scopes.map((scope) => createSampler(scope));
  const watches = scopes.map((scope) => watch({ ...scope, intervalMs: 1 }));
  onTestFinished(() => {
    for (const sampler of samplers) sampler.close();
    for (const updates of watches) updates.return();
  });
  const readAll = async () => {
    const tables = samplers.map((sampler) => sampler.snapshot());
    const updates = await Promise.all(watches.map(async (it) => (await it.next()).value));
    const listed = [...tables, ...updates.map(({ table }) => table)].filter((it) => it.get(row));
    const exits = updates.filter(({ exited }) => pidsOf(exited).includes(row.pid));
    return { listed: listed.length, exits: exits.length };
  };
  expect(await readAll()).toEqual({ listed: 2 * scopes.length, exits: 0 });
  expect(await atExit(fixture, readAll)).toEqual({ listed: 0, exits: scopes.length });
});

windowsTest('while it is held, a wait still learns its exit code', async () => {
  const { row } = await heldParent();
  expect(status(row)).toBe('gone');
  expect(await waitForExit(row, { status: true })).toEqual({ exitCode: 0, signal: null });
});

windowsTest('while it is held, it still leads to its orphans', async () => {
  const { row, orphan } = await heldParent();
  for (const table of [snapshot({ root: row }), snapshot({ root: row.pid }), find({ root: row })]) {
    expect(pidsOf(table)).toContain(orphan);
    expect(table.get(row)).toBeUndefined();
  }
  killTreeSync(row.pid);
  expect(isAlive(orphan)).toBe(false);
});

windowsTest('so it does for the drop-ins', async () => {
  const { row, orphan } = await heldParent();
  expect(await require('proctable/pidtree')(row.pid)).toContain(orphan);
  await promisify(require('proctable/tree-kill'))(row.pid);
  await until(() => !isAlive(orphan));
});
