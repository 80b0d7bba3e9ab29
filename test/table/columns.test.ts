import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { COLUMNS } from '../../src/core/columns.js';
import { snapshot, snapshotAsync } from '../../src/index.js';
import { ACTOR, actor, NODE_TREE, nodeTree } from '../support/fixtures.mjs';
import { stateOf, until } from '../support/kernel.mjs';
import { linuxTest, namespaceTest, posixTest, rootTest } from '../support/needs.js';
import { NEW_NAMESPACE, NOBODY, scenario } from '../support/scenario.js';

const read = (pid) => snapshot({ pids: [pid], include: COLUMNS }).get(pid);
const ps = (pid, column) =>
  execFileSync('ps', ['-ww', '-o', `${column}=`, '-p', `${pid}`], { encoding: 'utf8' }).trim();

test.for(COLUMNS)('a row has %s when it is asked for, and no other column', async (column) => {
  const base = Object.keys(snapshot().get(process.pid));
  for (const table of [
    snapshot({ include: [column] }),
    await snapshotAsync({ include: [column] }),
  ]) {
    expect(Object.keys(table.get(process.pid))).toEqual([...base, column]);
  }
});

test('the arguments, program and folder of a child are right', async () => {
  const pid = await nodeTree({}, { cwd: tmpdir() }).one('ready');
  const { argv, exe, cwd, threads } = read(pid);
  expect(argv).toEqual([process.execPath, NODE_TREE, '{}']);
  expect([exe, cwd].map((path) => realpathSync.native(path))).toEqual(
    [process.execPath, tmpdir()].map((path) => realpathSync.native(path)),
  );
  expect(threads).toBeGreaterThan(1);
});

posixTest('CPU time, memory and threads are what a fixture used, and what ps says', async () => {
  const pid = await actor('touch 64 threads 3 burn 300 say ready').one('ready');
  await until(() => stateOf(pid) === 'S');
  const row = read(pid);
  expect(row).toMatchObject({ state: 'sleeping', threads: 4, uid: Number(ps(pid, 'uid')) });
  expect(row.gid).toBe(process.getegid());
  expect(row.cpuTimeMs).toBeGreaterThanOrEqual(280);
  expect(row.cpuTimeMs).toBeLessThan(1500);
  expect(row.rssBytes / 2 ** 20).toBeGreaterThan(60);
  expect(Math.abs(row.rssBytes / 1024 - Number(ps(pid, 'rss')))).toBeLessThan(4096);
  expect(row.argv.join(' ')).toBe(ps(pid, 'args'));
});

posixTest('state tells running, stopped and zombie apart', async () => {
  const tree = actor('[ say running burn 20000 ] [ say stopped stop ] [ say zombie exit ]');
  for (const [state, letter] of Object.entries({ running: 'R', stopped: 'T', zombie: 'Z' })) {
    const pid = await tree.one(state);
    await until(() => stateOf(pid) === letter);
    expect(read(pid).state).toBe(state);
  }
  expect(read(await tree.one('zombie'))).toMatchObject({ argv: null, exe: null, cwd: null });
});

posixTest('long and empty arguments survive', async () => {
  const argv = ['say', 'ready', 'await', '', 'x'.repeat(100_000), 'two words', 'é\n', '', ''];
  const pid = await actor(argv, { argv0: 'first' }).one('ready');
  expect(read(pid).argv).toEqual(['first', ...argv]);
});

posixTest('an argument that is not UTF-8 keeps its place and its valid bytes', async () => {
  const command = `exec ${ACTOR} say ready await "$(printf 'a\\377b\\342')" last`;
  const pid = await actor(['exec', 'sh', '-c', command]).one('ready');
  expect(read(pid).argv.slice(-2)).toEqual(['a\ufffdb\ufffd', 'last']);
});

linuxTest(
  'a program that has been deleted keeps its path, and so does one named as if',
  async () => {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), 'proctable-')));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const paths = [join(folder, 'removed'), join(folder, 'kept (deleted)')];
    for (const path of paths) copyFileSync(ACTOR, path);
    const pids = await Promise.all(
      paths.map((path) => actor(['exec', path, 'say', 'ready']).one('ready')),
    );
    rmSync(paths[0]);
    expect(pids.map((pid) => read(pid).exe)).toEqual(paths);
    expect(pids.map((pid) => read(pid).program)).toEqual(['removed', 'kept (deleted)']);
  },
);

linuxTest('tpgid is the foreground group of the terminal, and null without one', async () => {
  const onTerminal = await actor(['exec', 'script', '-qc', `${ACTOR} say ready`, '/dev/null']).one(
    'ready',
  );
  expect(read(onTerminal).tpgid).toBe(Number(ps(onTerminal, 'tpgid')));
  expect(read(onTerminal).tpgid).toBe(read(onTerminal).pgid);
  expect(read(await actor('setsid say ready').one('ready')).tpgid).toBeNull();
});

linuxTest("program is the file's whole name, whatever the process calls itself", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'proctable-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, 'a-name-longer-than-fifteen-bytes');
  copyFileSync(ACTOR, path);
  const tree = actor(['exec', path, ...'name MainThread [ say zombie exit ] say ready'.split(' ')]);
  const [pid, zombie] = [await tree.one('ready'), await tree.one('zombie')];
  await until(() => stateOf(zombie) === 'Z');
  const table = snapshot({ include: ['program'] });
  expect(table.get(pid)).toMatchObject({ name: 'MainThread', program: basename(path) });
  expect(table.get(zombie).program).toBe('MainThread');
});

linuxTest('a process whose main thread has exited keeps all its columns', async () => {
  const pid = await actor('touch 16 exit-main say ready', { env: { A: '1' } }).one('ready');
  await until(() => stateOf(pid) === 'Z');
  const row = snapshot({ include: COLUMNS, env: ['A'] }).get(pid);
  expect(row).toMatchObject({ zombie: false, program: 'actor', env: { A: '1' } });
  expect(row.descriptors).toBeGreaterThanOrEqual(3);
  for (const column of ['footprintBytes', 'rssBytes', 'virtualBytes']) {
    expect(row[column]).toBeGreaterThan(15 * 2 ** 20);
  }
});

posixTest('a column may be asked for twice, and in any order', async () => {
  const pid = await actor('say ready').one('ready');
  await until(() => stateOf(pid) === 'S');
  const steady = COLUMNS.filter((column) => column !== 'footprintBytes');
  const rowWith = (include) => snapshot({ pids: [pid], include }).get(pid);
  expect(rowWith([...steady.toReversed(), ...steady])).toEqual(rowWith(steady));
  for (const column of steady) expect(rowWith([column])[column]).toEqual(rowWith(steady)[column]);
});

rootTest("what is withheld of another user's process is null", async () => {
  const pid = await actor('uid 12345 say ready').one('ready');
  const row = await scenario(
    ({ snapshot, input }) => {
      process.setuid(input.user);
      return snapshot({ include: input.include, env: ['PATH'] }).get(input.pid);
    },
    { input: { pid, user: NOBODY, include: COLUMNS } },
  );
  expect(row).toMatchObject({ uid: 12345, user: '12345', threads: 1, program: 'actor' });
  expect(row).toMatchObject({ exe: null, cwd: null, env: null });
  expect(row).toMatchObject({ footprintBytes: null, readBytes: null, writtenBytes: null });
});

namespaceTest('columns never mix two holders of a PID', async () => {
  const { mixed, names } = await scenario(
    async ({ ACTOR, actor, require, snapshot }) => {
      // Two programs, told apart by their folders, take turns at one PID. Neither ever execs.
      const turn = (folder, name) =>
        `cd ${folder}; printf ${name} >/proc/self/comm; echo 499 >/proc/sys/kernel/ns_last_pid; (:)`;
      const loop = `i=0; while [ $((i+=1)) -lt 200000 ]; do ${turn('/', 'root')}; ${turn('/usr', 'usr')}; done`;
      await actor(['exec', 'sh', '-c', `${ACTOR} say ready exit; ${loop}`]).one('ready');
      const rows = [];
      for (const end = Date.now() + 1500; Date.now() < end || rows.length < 100; ) {
        const row = snapshot({ pids: [500], include: ['cwd'] }).get(500);
        if (row?.cwd) rows.push(row);
      }
      const mixed = rows.filter(
        ({ name, cwd }) => name !== (require('node:path').basename(cwd) || 'root'),
      );
      return { mixed, names: [...new Set(rows.map(({ name }) => name))].sort() };
    },
    { under: NEW_NAMESPACE },
  );
  expect(mixed).toEqual([]);
  expect(names).toEqual(['root', 'usr']);
});

linuxTest('a working directory that has been deleted keeps its path', async () => {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), 'proctable-')));
  const pid = await actor('say ready', { cwd }).one('ready');
  rmSync(cwd, { recursive: true });
  expect(read(pid).cwd).toBe(cwd);
});
