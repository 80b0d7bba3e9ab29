import { execFileSync, spawn, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { find, findAsync, killTree } from '../../src/index.js';
import { currentSystem } from '../../src/system/current.js';
import { failureOf } from '../support/failure.mjs';
import { ACTOR, actor, listenTo, release } from '../support/fixtures.mjs';
import { living, stateOf, until } from '../support/kernel.mjs';
import { compiledOnce } from '../support/made-once.mjs';
import { isLinux, linuxTest, posixTest, rootTest, testIf } from '../support/needs.js';
import { NEW_NAMESPACE, NOBODY, scenario } from '../support/scenario.js';
import { compiled } from './compiled.mjs';

const ascending = (pids) => pids.toSorted((a, b) => a - b);
const pidsOf = (query) => find(query).rows.map((row) => row.pid);
const usersOf = (file) => pidsOf({ file });
const toolTest = (name) =>
  testIf(isLinux && !spawnSync(name, ['-h']).error, name, { required: isLinux });

/** A new folder with these files in it. Returns a function that gives a path there. */
function makeFiles(...names) {
  const base = fs.mkdtempSync(join(process.env.PROCTABLE_FIXTURES, 'f-'));
  for (const name of names) {
    fs.mkdirSync(dirname(join(base, name)), { recursive: true });
    fs.writeFileSync(join(base, name), 'x');
  }
  return (name = '') => join(base, name);
}

const start = (command, ...args) => listenTo(spawn(command, args, { stdio: [0, 'pipe', 2] }));
const hold = (...words) => start(compiled('holder'), ...words).one('ready');
const holdAll = async (...scripts) =>
  ascending(await Promise.all(scripts.map((it) => hold(...it))));

/** A holder in new namespaces, after a shell script has run there. */
const holdAfter = (flags, script, ...words) =>
  start(
    'unshare',
    flags,
    'sh',
    '-ec',
    `${script}; exec "$@"`,
    'sh',
    compiled('holder'),
    ...words,
  ).one('ready');

function mount(point, ...args) {
  execFileSync('mount', [...args, point]);
  onTestFinished(() => execFileSync('umount', ['-l', point]));
}

/** Everyone who is busy in `app`, each in one way, and some who only seem to be. */
async function makeBusyWorktree() {
  const at = makeFiles('app/src/a', 'app/lib.so', 'app-two/a', 'app (deleted)/a');
  fs.copyFileSync(ACTOR, at('app/tool'));
  const program = await start(at('app/tool'), 'say', 'ready').one('ready');
  const holders = await holdAll(
    ['open', at('app/src/a')],
    ['open', at('app/src')],
    ['map', at('app/lib.so')],
    ['chdir', at('app')],
    ['chdir', at('app/src')],
    ['bind', at('app/sock')],
  );
  const others = await holdAll(
    ...['app-two', 'app (deleted)'].map((it) => ['chdir', at(it), 'map', 'a', 'open', 'a']),
    ['chdir', at()],
    ['watch', at('app')],
    ['connect', at('app/sock')],
  );
  return { at, users: ascending([program, ...holders]), others };
}

posixTest('a busy worktree is freed, and its neighbours and watchers live', async () => {
  const { at, users, others } = await makeBusyWorktree();
  const table = await findAsync({ file: at('app') });
  expect(table.rows.map((row) => row.pid)).toEqual(users);
  await killTree(table);
  expect(living([...users, ...others])).toEqual(others);
  expect(usersOf(at('app'))).toEqual([]);
});

toolTest('lsof')('lsof names the same users of a folder, and of each file in it', async () => {
  const { at, users } = await makeBusyWorktree();
  const lsof = (...args) =>
    ascending(`${spawnSync('lsof', ['-t', ...args]).stdout}`.match(/\d+/g).map(Number));
  expect(lsof('+D', at('app'))).toEqual(users);
  for (const file of ['src/a', 'lib.so', 'tool', 'sock'].map((it) => at(`app/${it}`))) {
    expect(usersOf(file), file).toEqual(lsof(file));
  }
});

toolTest('sqlite3')('a locked SQLite database is freed', async () => {
  const file = makeFiles()('app.db');
  const shell = listenTo(spawn('sqlite3', [file]));
  shell.child.stdin.write("begin exclusive; select 'ready 0';\n");
  await shell.one('ready');
  const write = () => spawnSync('sqlite3', [file, 'create table t(x)']).status;
  expect(write()).not.toBe(0);
  expect(usersOf(file)).toEqual([shell.pid]);
  await killTree(find({ file }));
  expect(write()).toBe(0);
});

posixTest('a lock of any kind is found, also when its taker has gone', async () => {
  const file = makeFiles('lock')('lock');
  const kinds = ['flock', 'lock', ...(isLinux ? ['ofd-lock'] : [])];
  const takers = await holdAll(...kinds.map((kind) => [kind, file]));
  const daemon = start(compiled('holder'), 'flock', file, 'hop', '1');
  const [heir] = await Promise.all([daemon.one('settled'), daemon.exited]);
  expect(usersOf(file)).toEqual(ascending([...takers, heir]));
});

posixTest('a file is itself under any name, and not what has taken its name', async () => {
  const at = makeFiles('one/file', 'two/other');
  fs.linkSync(at('one/file'), at('two/hard'));
  fs.symlinkSync(at('one/file'), at('soft'));
  const users = await holdAll(['open', at('two/hard')], ['map', at('two/hard')]);
  for (const name of ['one/file', 'soft']) expect(usersOf(at(name)), name).toEqual(users);
  // As when pnpm has linked one file into two projects. macOS keeps one name for both.
  if (isLinux) expect(usersOf(at('one'))).toEqual([]);
  fs.renameSync(at('two/other'), at('two/hard'));
  expect([usersOf(at('two/hard')), usersOf(at('one/file'))]).toEqual([[], users]);
});

linuxTest('a folder takes in what is deleted or moved in, and not what is moved out', async () => {
  const at = makeFiles('app/deleted', 'app/leaves', 'comes');
  const [deleted, , comes] = await Promise.all(
    ['app/deleted', 'app/leaves', 'comes'].map((it) => holdAll(['open', at(it)], ['map', at(it)])),
  );
  fs.rmSync(at('app/deleted'));
  fs.renameSync(at('app/leaves'), at('left'));
  fs.renameSync(at('comes'), at('app/came'));
  fs.renameSync(at('app'), at('renamed'));
  expect(usersOf(at('renamed'))).toEqual(ascending([...deleted, ...comes]));
});

linuxTest('any bytes will do for a name', async () => {
  const at = makeFiles();
  for (const [index, name] of ['a\nb', 'a b\\', 'a\xff', 'a\xfe', 'a (deleted)'].entries()) {
    const folder = Buffer.concat([Buffer.from(at('/')), Buffer.from(name, 'latin1')]);
    const link = at(`link${index}`);
    fs.mkdirSync(folder);
    fs.symlinkSync(folder, link);
    fs.writeFileSync(join(link, 'f'), 'x');
    const users = await holdAll(['chdir', link], ['open', `${link}/f`], ['map', `${link}/f`]);
    expect(usersOf(link), name).toEqual(users);
  }
});

linuxTest('a deleted folder is told from one that is named as if it were', async () => {
  const at = makeFiles('app/a', 'app (deleted)/a');
  const [gone, named] = [await hold('chdir', at('app')), await hold('chdir', at('app (deleted)'))];
  fs.rmSync(at('app'), { recursive: true });
  expect(pidsOf({ cwd: at('app') })).toEqual([gone]);
  expect(pidsOf({ cwd: at('app (deleted)') })).toEqual([named]);
});

linuxTest('a new folder is not the deleted one that had its path', async () => {
  const at = makeFiles('app/src/a');
  await holdAll(['chdir', at('app')], ['chdir', at('app/src')]);
  fs.rmSync(at('app'), { recursive: true });
  fs.mkdirSync(at('app/tmp'), { recursive: true });
  const user = await hold('chdir', at('app/tmp'));
  fs.rmdirSync(at('app/tmp'));
  expect([pidsOf({ cwd: at('app') }), usersOf(at('app'))]).toEqual([[user], [user]]);
});

posixTest('".." after a link leads where the kernel says', async () => {
  const at = makeFiles('real/release/a', 'real/app/a', 'app/a');
  fs.symlinkSync(at('real/release'), at('current'));
  const [user] = [await hold('chdir', at('real/app')), await hold('chdir', at('app'))];
  const path = `${at('current')}/../app/`;
  expect([pidsOf({ cwd: path }), usersOf(path)]).toEqual([[user], [user]]);
  expect((await failureOf(() => usersOf(`${at('app')}/typo/..`))).code).toBe('ENOENT');
});

posixTest('a socket is held by its server, however that spelt it, and by no client', async () => {
  const at = makeFiles('run/a');
  fs.symlinkSync(at('run'), at('link'));
  const linked = await hold('bind', at('link/one'));
  const relative = await hold('chdir', at(), 'bind', 'run/two');
  await holdAll(['connect', at('run/one')], ['connect', at('run/two')]);
  expect([usersOf(at('run/one')), usersOf(at('run/two'))]).toEqual([[linked], [relative]]);
  expect(usersOf(at('run'))).toEqual(ascending([linked, relative]));
  if (!isLinux) return;
  fs.rmSync(at('run/one'));
  const successor = await hold('bind', at('run/one'));
  expect(usersOf(at('run/one'))).toEqual([successor]);
});

linuxTest('a process whose main thread has exited still uses its files', async () => {
  const at = makeFiles('open', 'mapped', 'folder/a');
  const words = ['open', at('open'), 'map', at('mapped'), 'chdir', at('folder')];
  const pid = await hold(...words, 'exit-main');
  await until(() => stateOf(pid) === 'Z');
  for (const name of ['open', 'mapped', 'folder']) expect(usersOf(at(name)), name).toEqual([pid]);
  expect(pidsOf({ cwd: at('folder') })).toEqual([pid]);
});

rootTest('a user that forks and exits again and again is never taken for nobody', async () => {
  const file = makeFiles('lock')('lock');
  await actor('200*[ say idle ]').all('idle', 200);
  const hopper = start(compiled('holder'), 'open', file, 'hop', '500');
  await hopper.one('ready');
  do {
    const { size, complete } = await findAsync({ file });
    expect(size > 0 || !complete).toBe(true);
  } while (hopper.heard('settled').length === 0);
  await until(() => usersOf(file).length === 1);
});

test('the caller uses a file only if it has it open, and a search is no use', async () => {
  const at = makeFiles('file');
  for (const file of [at(), at('file')]) {
    const query = { file, includeCaller: true };
    expect(pidsOf(query)).toEqual([]);
    const fd = fs.openSync(at('file'), 'r');
    expect([pidsOf(query), usersOf(file)]).toEqual([[process.pid], []]);
    fs.closeSync(fd);
  }
});

test('a `file` that does not exist is ENOENT, whatever else is asked', async () => {
  const at = makeFiles('file');
  for (const call of [find, findAsync]) {
    for (const more of [{}, { name: 'nobody has this name' }, { root: { pid: undefined } }]) {
      expect((await failureOf(() => call({ file: at('missing'), ...more }))).code).toBe('ENOENT');
    }
  }
  expect(pidsOf({ cwd: at('missing') })).toEqual([]);
});

posixTest("a user's PID that has passed to another process is not returned", async () => {
  const pid = await actor('say ready').one('ready');
  const spy = vi.spyOn(currentSystem(), 'fileUsers');
  onTestFinished(() => spy.mockRestore());
  spy.mockReturnValue({ users: [{ pid, start: '1' }], withheld: [], hidden: false });
  expect(find({ file: '.' }).toJSON()).toMatchObject({ rows: [], complete: false });
});

rootTest("another user's files are withheld, and a shortage is an error", async () => {
  const at = makeFiles('file');
  fs.chmodSync(at(), 0o755);
  const result = await scenario(
    async ({ actor, find, require, input: [folder, nobody] }) => {
      const { closeSync, openSync } = require('node:fs');
      await actor('100*[ say idle ]', { cwd: folder }).all('idle', 100);
      const ask = (query) => {
        try {
          const { size, complete } = find({ file: folder, ...query });
          return [size, complete];
        } catch (error) {
          return error.code;
        }
      };
      const answers = [ask()];
      const taken = [];
      try {
        for (;;) taken.push(openSync('/dev/null', 'r'));
      } catch {
        for (const fd of taken.splice(-1)) closeSync(fd);
      }
      answers.push(ask());
      closeSync(taken.pop());
      answers.push(ask());
      for (const fd of taken) closeSync(fd);
      process.setgid(nobody);
      process.setuid(nobody);
      return [...answers, ask(), ask({ user: nobody })];
    },
    { under: [...NEW_NAMESPACE, 'prlimit', '--nofile=256'], input: [at(), NOBODY] },
  );
  expect(result).toEqual([[101, true], 'EMFILE', [101, true], [0, false], [0, true]]);
});

rootTest('another folder of the same path, in another namespace, does not match', async () => {
  const at = makeFiles('app/a', 'app/sub/a', 'other/a');
  const uses = (folder) => ['chdir', at(folder), 'open', 'a', 'map', 'a'];
  await holdAfter('-m', `mount --bind ${at('other')} ${at('app')}`, ...uses('app'));
  for (const folder of ['app', 'app/sub']) {
    const script = `mount -t tmpfs none ${at(folder)}; echo >${at(folder)}/a`;
    await holdAfter('-mn', script, ...uses(folder), 'bind', at(`${folder}/sock`));
  }
  const same = await holdAfter('-m', ':', ...uses('app'));
  for (const query of [{ cwd: at('app') }, { file: at('app') }, { file: at('app/a') }]) {
    expect(pidsOf(query)).toEqual([same]);
  }
});

rootTest('the same folder by another path matches, as in a volume of a container', async () => {
  const at = makeFiles('my app/sub/a', 'jail/volume/a');
  const users = [];
  for (const [source, below] of [
    ['my app', '/sub'],
    ['my app/sub', ''],
    ['', '/my app/sub'],
  ]) {
    const script = `mount --bind '${at(source)}' ${at('jail/volume')}`;
    const sub = `/volume${below}`;
    for (const use of [
      ['chdir', sub],
      ['open', `${sub}/a`],
      ['map', `${sub}/a`],
    ]) {
      users.push(await holdAfter('-m', script, 'chroot', at('jail'), ...use));
    }
  }
  expect(usersOf(at('my app'))).toEqual(ascending(users));
  expect(pidsOf({ cwd: at('my app') })).toEqual(ascending(users.filter((_, i) => i % 3 === 0)));
  expect(usersOf(at('my app/sub/a'))).toEqual(ascending(users.filter((_, i) => i % 3 !== 0)));

  const script = `mount --bind '${at('my app')}' ${at('jail/volume')}`;
  const server = await holdAfter('-mn', script, 'bind', at('jail/volume/sock'));
  expect(usersOf(at('my app/sock'))).toEqual([server]);
});

rootTest('a mount under the folder counts where it is, and not where it comes from', async () => {
  const at = makeFiles('app/shared/a', 'app/tmp/a', 'shared/a');
  mount(at('app/shared'), '--bind', at('shared'));
  mount(at('app/tmp'), '-t', 'tmpfs', 'none');
  const users = await holdAll(['chdir', at('app/tmp')], ['map', at('app/shared/a')]);
  await hold('chdir', at('shared'), 'open', 'a', 'map', 'a');
  expect(usersOf(at('app'))).toEqual(users);
});

rootTest('a folder is found though its path is closed to the caller', async () => {
  const at = makeFiles('closed/app/a');
  mount(at('closed/app'), '-t', 'tmpfs', 'none');
  const pid = await actor(`uid ${NOBODY} exec ${ACTOR} say ready`, { cwd: at('closed/app') }).one(
    'ready',
  );
  const pids = await scenario(
    ({ find, input: [cwd, nobody] }) => {
      process.setuid(nobody);
      return find({ cwd }).rows.map((row) => row.pid);
    },
    { input: [at('closed/app'), NOBODY] },
  );
  expect(pids).toEqual([pid]);
});

rootTest('what a mount has since covered is not part of it', async () => {
  const at = makeFiles('app/a', 'other/a');
  await holdAll(['chdir', at('app')], ['open', at('app/a')], ['map', at('app/a')]);
  mount(at('app'), '--bind', at('other'));
  expect(usersOf(at('app'))).toEqual([]);
});

rootTest('a file is found on an overlay, whose layers have devices of their own', async () => {
  const at = makeFiles('lower/app/a', 'lower/app/b', 'top/a', 'merged/a');
  mount(at('top'), '-t', 'tmpfs', 'none');
  for (const name of ['upper', 'work']) fs.mkdirSync(at(`top/${name}`));
  const layers = `lowerdir=${at('lower')},upperdir=${at('top/upper')},workdir=${at('top/work')}`;
  mount(at('merged'), '-t', 'overlay', '-o', `${layers},xino=off`, 'none');
  const users = await holdAll(['open', at('merged/app/a')], ['map', at('merged/app/a')]);
  const neighbour = await hold('map', at('merged/app/b'));
  expect(usersOf(at('merged/app/a'))).toEqual(users);
  expect(usersOf(at('merged/app'))).toEqual(ascending([...users, neighbour]));
  const server = await hold('bind', at('merged/app/sock'));
  expect(usersOf(at('merged/app/sock'))).toEqual([server]);
});

const fuseTest = fs.existsSync('/dev/fuse') ? rootTest : testIf(false, 'FUSE');

fuseTest('a stalled mount does not block a search that does not name it', async () => {
  const at = makeFiles('app/a', 'stalled/a');
  const source = fileURLToPath(new URL('../owned/fixtures/stalled-mount.c', import.meta.url));
  const server = start(compiledOnce(source), at('stalled'));
  await server.one('mounted');
  onTestFinished(() => execFileSync('umount', ['-lc', at('stalled')]));
  const stuck = await hold('open', at('stalled/file'));
  const user = await hold('chdir', at('app'), 'open', 'a');
  release(server.pid);
  await server.one('stalled');
  const search = async (query) => (await findAsync(query)).rows.map((row) => row.pid);
  for (const query of [{ file: at('app') }, { file: at('app/a') }, { cwd: at('app') }]) {
    expect(await search(query)).toEqual([user]);
  }
  expect(await search({ file: at() })).toEqual(ascending([stuck, user]));
});

linuxTest(
  'the answers are the same without statx, the query of mappings or sock_diag',
  async () => {
    const { at, users } = await makeBusyWorktree();
    fs.writeFileSync(at('app/a\nb'), 'x');
    const mapper = await hold('map', at('app/a\nb'));
    const files = ['', 'src/a', 'lib.so', 'tool', 'sock'].map((it) => at(`app/${it}`));
    const answers = await scenario(
      ({ find, input }) => input.map((file) => find({ file }).rows.map(({ pid }) => pid)),
      { under: [compiled('old-files'), compiled('no-netlink')], input: files },
    );
    expect(answers).toEqual([ascending([...users, mapper]), ...files.slice(1).map(usersOf)]);
  },
);
