import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { actor, listenTo } from '../support/fixtures.mjs';
import { living } from '../support/kernel.mjs';
import { isWindows, posixTest } from '../support/needs.js';

const path = (name) => fileURLToPath(new URL(`../../examples/${name}.mjs`, import.meta.url));
const start = (name, ...args) =>
  spawn(process.execPath, [path(name), ...args.map(String)], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });

test('npm start prints a tree and leaves none of it', async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [path('stubborn-tree')]);
  const [tree, report] = stdout.split('\n\n').map((part) =>
    part
      .match(/^ +\d+/gm)
      .map(Number)
      .sort(),
  );
  expect(tree.length).toBeGreaterThanOrEqual(5);
  expect(report).toEqual(tree);
  expect(stdout).toContain(': killed');
  if (!isWindows) expect(stdout).toContain(': exited');
  expect(living(tree)).toEqual([]);
});

posixTest('the reaper kills a tree over the memory limit, and one over the age limit', async () => {
  const jobs = actor('[ [ touch 40 say large ] say job ] [ say small ]');
  const [large, job, small] = await Promise.all(
    ['large', 'job', 'small'].map((it) => jobs.one(it)),
  );
  expect(await listenTo(start('reaper', jobs.pid, 30)).one('reaped')).toBe(job);
  expect(living([large, job, small])).toEqual([small]);
  expect(await listenTo(start('reaper', jobs.pid, 30, 0.01)).one('reaped')).toBe(small);
  expect(living([jobs.pid, small])).toEqual([jobs.pid]);
});

posixTest("the monitor prints a tree's use until the tree has gone", async () => {
  const tree = actor('[ touch 20 say ready ]');
  await tree.one('ready');
  const monitor = start('monitor', tree.pid, 20);
  await once(monitor.stdout, 'readable');
  tree.stop();
  expect(await text(monitor.stdout)).toMatch(
    /^processes 2 {2}cpu \d+% {2}memory (1[89]|2\d)\.\d MB\n/,
  );
});
