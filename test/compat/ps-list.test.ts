import { spawn } from 'node:child_process';
import { copyFileSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import original from 'ps-list';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ACTOR, actor, listenTo, nodeTree } from '../support/fixtures.mjs';
import { isWindows, linuxTest, posixTest, rootTest } from '../support/needs.js';
import { NOBODY } from '../support/scenario.js';
import { mixedTree, pretendPlatform, require } from './support.js';

const psList = require('proctable/ps-list');

const entryOf = async (list, pid, options) => (await list(options)).find((it) => it.pid === pid);

/** Compares all but `cpu`, which for so young a process changes from one moment to the next. */
async function expectAgreement(pids) {
  const lists = [await psList(), await original()];
  for (const pid of pids) {
    const [ours, theirs] = lists.map((list) => list.find((entry) => entry.pid === pid));
    expect(Object.keys(ours)).toEqual(Object.keys(theirs));
    const { cpu, memory, startTime, ...exact } = theirs;
    expect(ours).toMatchObject({ ...exact, name: exact.name.replace(' <defunct>', '') });
    if (isWindows) continue;
    expect(Math.abs(ours.memory - memory)).toBeLessThan(0.15);
    // ps drops the fractions of both the boot time and the time since.
    expect(Math.abs(ours.startTime - startTime)).toBeLessThanOrEqual(1000);
  }
}

async function copyOfActor(name) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'ps list ')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, name);
  copyFileSync(ACTOR, path);
  const pid = await listenTo(spawn(path, ['say', 'ready'])).one('ready');
  return { path, pid };
}

describe('answers as the original does', () => {
  test('for a Node process with a very long argument', async () => {
    const tree = nodeTree({ padding: 'x'.repeat(10_000) });
    await expectAgreement([await tree.one('ready')]);
  });

  linuxTest('for sleeping, stopped, threaded and dead processes', async () => {
    await expectAgreement((await mixedTree()).pids);
  });

  linuxTest('for arguments with spaces, a line break, or nothing', async () => {
    const odd = actor(['say', 'ready', 'await', 'two  spaces', '', 'a\nb', '', '']);
    await expectAgreement([await odd.one('ready')]);
  });

  linuxTest('for a rewritten title', async () => {
    const script = `process.title = 'title'; console.log('ready', process.pid); setTimeout(() => {}, 60_000)`;
    await expectAgreement([await listenTo(spawn(process.execPath, ['-e', script])).one('ready')]);
  });

  linuxTest('for an executable with a long name, also once it is deleted', async () => {
    const { path, pid } = await copyOfActor('a name of well over fifteen characters');
    await expectAgreement([pid]);
    rmSync(path);
    await expectAgreement([pid]);
    expect((await entryOf(psList, pid)).path).toBe(path);
  });

  linuxTest('for the share of CPU and of memory', async () => {
    const megabytes = Math.min(Math.ceil(totalmem() / 2 ** 20 / 400), 256);
    const pid = await actor(`touch ${megabytes} burn 300 say ready`).one('ready');
    // A lifetime average only falls while the process is idle.
    const before = await entryOf(original, pid);
    const ours = await entryOf(psList, pid);
    const after = await entryOf(original, pid);
    expect(ours.cpu).toBeGreaterThan(0);
    // Older versions of ps count the age in whole seconds, and call a younger process idle.
    if (before.cpu > 0) expect(ours.cpu).toBeLessThanOrEqual(before.cpu * 1.1);
    if (before.cpu > 0) expect(ours.cpu).toBeGreaterThanOrEqual(after.cpu * 0.9);
    expect(Math.abs(ours.memory - after.memory)).toBeLessThan(0.15);
    expect(`${ours.cpu} ${ours.memory}`).toMatch(/^\d+(\.\d)? \d+(\.\d)?$/);
  });

  rootTest("for `all: false`, which leaves out another user's process", async () => {
    const tree = actor(`[ uid ${NOBODY} say other ] say own`);
    const [own, other] = [await tree.one('own'), await tree.one('other')];
    await expectAgreement([own, other]);
    for (const list of [psList, original]) {
      const pids = (await list({ all: false })).map(({ pid }) => pid);
      expect([pids.includes(own), pids.includes(other)]).toEqual([true, false]);
    }
  });
});

posixTest('every entry has every field, and no start is in the future', async () => {
  actor('say ready');
  const list = await psList();
  expect(list.length).toBeGreaterThan(2);
  for (const { pid, ppid, uid, cpu, memory, name, path, cmd, startTime } of list) {
    for (const number of [pid, ppid, uid, cpu, memory]) expect(number).toBeGreaterThanOrEqual(0);
    for (const text of [name, path, cmd]) expect(text).toBeTypeOf('string');
    expect(startTime.getTime()).toBeLessThanOrEqual(Date.now());
    expect(startTime.getMilliseconds()).toBe(0);
  }
});

posixTest('text beyond ASCII is kept, and control characters are not', async () => {
  const pid = await actor('say ready await größe🌳\x1b[2J\x9b').one('ready');
  expect((await entryOf(psList, pid)).cmd).toMatch(/ größe🌳\?\[2J\?$/);
});

posixTest('on macOS the path is the one that the command line starts with', async () => {
  const spaced = await copyOfActor('my app');
  const pids = await Promise.all(
    ['relative', '/no/such/file', `"${spaced.path}"`].map((argv0) =>
      actor('say ready', { argv0 }).one('ready'),
    ),
  );
  pretendPlatform('darwin');
  const entries = await Promise.all([spaced.pid, ...pids].map((pid) => entryOf(psList, pid)));
  expect(entries.map(({ name, path }) => [name, path])).toEqual([
    ['my app', spaced.path],
    ['actor', ''],
    ['actor', ''],
    ['my app', spaced.path],
  ]);
});
