// Where a one-file program puts its binaries. Each test has a machine of its own: a home and the
// three temporary folders, mounted from a scratch folder through which the test sees them.
import { execFile, execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { buildSync } from 'esbuild';
import { expect } from 'vitest';
import { version } from '../../package.json';
import { PROCTABLE, scratchPath } from '../cli/support/install.js';
import { madeOnce } from '../support/made-once.mjs';
import { rootTest } from '../support/needs.js';

const [USER, STRANGER] = [1234, 4321];
const CACHE = '/mnt/home/.cache';
const TEMPORARY = ['/var/tmp', '/dev/shm', '/tmp'];

function bundleIn(folder) {
  const [program, ...args] = PROCTABLE;
  execFileSync(program, [...args, 'embed', '--out', join(folder, 'binaries.cjs')]);
  const contents = `require(${JSON.stringify(join(folder, 'binaries.cjs'))}); require('./app.cjs');`;
  const stdin = { contents, resolveDir: import.meta.dirname };
  buildSync({ stdin, bundle: true, platform: 'node', outfile: join(folder, 'app.js') });
}

function newMachine() {
  const root = scratchPath('machine');
  const at = (...path) => join(root, ...path);
  const make = (path, mode, uid = 0) => {
    fs.mkdirSync(at(path), { recursive: true });
    fs.chmodSync(at(path), mode);
    fs.chownSync(at(path), uid, uid);
  };
  make('/mnt', 0o755);
  make('/mnt/home', 0o700, USER);
  for (const path of TEMPORARY) make(path, 0o1777);
  fs.copyFileSync(join(madeOnce('embedded', bundleIn), 'app.js'), at('/mnt/app.js'));

  /** `mounts` gives the options of some folders, such as `ro`. */
  async function run({ uid = USER, mounts = {}, env, then = '', prelude = ':' } = {}) {
    const script = [
      ...['/mnt', ...TEMPORARY].map((path) => `mount --no-canonicalize --bind .${path} ${path}`),
      ...Object.entries(mounts).map(
        ([path, options]) => `mount -o remount,bind,${options} ${path}`,
      ),
      prelude,
      `cd /mnt/home; exec setpriv --reuid=${uid} --regid=${uid} --clear-groups "$0" /mnt/app.js "$1"`,
    ].join('; ');
    const args = ['--mount', 'sh', '-ec', script, process.execPath, then];
    const options = { cwd: root, env: { PATH: process.env.PATH, HOME: '/mnt/home', ...env } };
    return JSON.parse((await promisify(execFile)('unshare', args, options)).stdout);
  }

  /** All that is in the home and the temporary folders, with the hash left out. */
  const contents = () =>
    ['/mnt/home', ...TEMPORARY]
      .flatMap((top) => fs.readdirSync(at(top), { recursive: true }).map((it) => join(top, it)))
      .map(withoutHash)
      .sort();
  return { at, make, run, contents };
}

const withoutHash = (path) => path.replace(/-[0-9a-f]{32}/, '');

function filesIn(place, uid = USER) {
  const folder = join(place, `proctable-${uid}`);
  return [folder, join(folder, 'proctable-keeper'), join(folder, 'proctable.node')];
}

function expectFrom(result, place, uid) {
  const [, keeper, addon] = filesIn(place, uid);
  expect(JSON.parse(withoutHash(withoutHash(JSON.stringify(result))))).toEqual({ addon, keeper });
}

rootTest('they are written once, to a private folder in the cache', async () => {
  const { at, run, contents } = newMachine();
  const { addon, keeper } = await run({ prelude: 'umask 0' });
  const states = () => [addon, keeper].map((path) => fs.statSync(at(path)));
  const before = states();
  expectFrom(await run(), CACHE);
  expect(states().map(({ ctimeMs }) => ctimeMs)).toEqual(before.map(({ ctimeMs }) => ctimeMs));
  expect(contents()).toEqual([CACHE, ...filesIn(CACHE)]);
  const modes = [dirname(addon), addon, keeper].map((it) => fs.statSync(at(it)).mode & 0o777);
  expect(modes).toEqual([0o700, 0o700, 0o700]);
});

rootTest('a umask that leaves nothing runnable is overruled', async () => {
  expectFrom(await newMachine().run({ prelude: 'umask 0377' }), CACHE);
});

for (const [mounts, place, others] of [
  [{}, CACHE, [CACHE]],
  [{ '/mnt': 'ro', '/tmp': 'noexec' }, '/var/tmp', []],
]) {
  rootTest(`programs that start at the same moment share ${place}`, async () => {
    const { run, contents } = newMachine();
    const results = await Promise.all(Array.from({ length: 8 }, () => run({ mounts })));
    for (const result of results) expectFrom(result, place);
    expect(contents()).toEqual([...others, ...filesIn(place)]);
  });
}

const DAMAGE = {
  'cut short': (path) => fs.truncateSync(path, 1000),
  'changed in one byte'(path) {
    const bytes = fs.readFileSync(path);
    bytes[bytes.length >> 1] ^= 1;
    fs.writeFileSync(path, bytes);
  },
  'open to others': (path) => fs.chmodSync(path, 0o777),
  "a stranger's": (path) => fs.chownSync(path, STRANGER, STRANGER),
  'a folder'(path) {
    fs.rmSync(path);
    fs.mkdirSync(path);
  },
  'a pipe'(path) {
    fs.rmSync(path);
    execFileSync('mkfifo', [path]);
  },
  'a link'(path) {
    fs.renameSync(path, `${path}.tmp`);
    fs.symlinkSync(`${path.split('/').at(-1)}.tmp`, path);
  },
};

for (const [name, damage] of Object.entries(DAMAGE)) {
  rootTest(`a file that is ${name} is replaced`, async () => {
    const { at, run, contents } = newMachine();
    const paths = Object.values(await run()).map((path) => at(path));
    const stateOf = (path) => {
      const { mode, uid } = fs.lstatSync(path);
      return [mode, uid, fs.readFileSync(path, 'base64')].join();
    };
    const before = paths.map(stateOf);
    paths.forEach((path) => void damage(path));
    expectFrom(await run(), CACHE);
    expect(paths.map((path, index) => stateOf(path) === before[index])).toEqual([true, true]);
    expect(contents()).toEqual([CACHE, ...filesIn(CACHE)]);
  });
}

rootTest("a stranger's folder, or a link in its place, is left alone", async () => {
  const { at, make, run } = newMachine();
  const name = dirname((await run()).addon).slice(CACHE.length);
  execFileSync('chown', ['-R', `${STRANGER}`, at(CACHE, name)]);
  make('/mnt/home/mine', 0o700, USER);
  fs.symlinkSync('/mnt/home/mine', at('/tmp', name));
  expectFrom(await run(), '/var/tmp');
  expect(fs.readdirSync(at('/mnt/home/mine'))).toEqual([]);
});

rootTest("root writes nothing in another user's home, as under sudo", async () => {
  const { run, contents } = newMachine();
  expectFrom(await run({ uid: 0 }), '/tmp', 0);
  expect(contents()).toEqual(filesIn('/tmp', 0));
});

rootTest('a read-only home serves if it has them, and is passed over if not', async () => {
  const { run } = newMachine();
  const mounts = { '/mnt': 'ro' };
  expectFrom(await run({ mounts }), '/tmp');
  await run();
  expectFrom(await run({ mounts }), CACHE);
});

rootTest('a disk with room for only the addon is passed over, and keeps none', async () => {
  const { run } = newMachine();
  const { size } = fs.statSync(new URL('../../build/Release/proctable.node', import.meta.url));
  const prelude = `mount -t tmpfs -o size=${size + 8192},mode=1777 none /tmp`;
  const then = "if (fs.readdirSync('/tmp').length > 0) throw new Error('litter')";
  const { later } = await run({ mounts: { '/mnt': 'ro' }, prelude, then });
  expect(later.map(withoutHash)).toEqual(Array(2).fill(filesIn('/var/tmp')[1]));
});

rootTest('a folder in which others can rename is the last resort', async () => {
  const { make, run } = newMachine();
  make('/tmp', 0o777);
  expectFrom(await run({ mounts: { '/mnt': 'ro' } }), '/var/tmp');
  const mounts = { '/mnt': 'ro', '/var/tmp': 'noexec', '/dev/shm': 'noexec' };
  expectFrom(await run({ mounts }), '/tmp');
});

rootTest("under Node's permission model, a grant of the cache is enough", async () => {
  const { make, run } = newMachine();
  make(CACHE, 0o700, USER);
  const model = ['--permission', '--experimental-permission'].find((flag) =>
    process.allowedNodeEnvironmentFlags.has(flag),
  );
  const reads = ['/mnt/app.js', '/proc/*', CACHE].map((path) => `--allow-fs-read=${path}`);
  const grants = [...reads, `--allow-fs-write=${CACHE}`, '--allow-addons', '--allow-child-process'];
  expectFrom(await run({ env: { NODE_OPTIONS: [model, ...grants].join(' ') } }), CACHE);
});

rootTest('a relative path in the environment leads nowhere', async () => {
  const { run, contents } = newMachine();
  const env = { HOME: '.', XDG_CACHE_HOME: '.', XDG_RUNTIME_DIR: '.', TMPDIR: '.' };
  expectFrom(await run({ env }), '/tmp');
  expect(contents()).toEqual(filesIn('/tmp'));
});

rootTest('with no folder that will do, each is named, and nothing is left', async () => {
  const { make, run, contents } = newMachine();
  const mounts = { '/mnt': 'noexec', '/tmp': 'noexec', '/var/tmp': 'ro', '/dev/shm': 'noexec' };
  const { reason } = await run({ mounts });
  expect(reason).toMatch(
    /Set XDG_CACHE_HOME.*\n.*\.cache: .*noexec.*\n.*\/tmp: .*noexec.*\n.*EROFS/,
  );
  expect(contents()).toEqual([]);

  make('/dev/shm/mine', 0o700, USER);
  const env = { XDG_CACHE_HOME: '/dev/shm/mine' };
  expectFrom(await run({ mounts: { ...mounts, '/dev/shm': 'exec' }, env }), '/dev/shm/mine');
});

for (const [what, uid, then, keeper] of [
  ['its cache is emptied', USER, "fs.rmSync('.cache', { recursive: true })", filesIn(CACHE)[1]],
  [
    'its keeper is damaged',
    USER,
    "fs.rmSync(keeper); fs.writeFileSync(keeper, '')",
    filesIn(CACHE)[1],
  ],
  ['it becomes another user', 0, `process.setuid(${USER})`, filesIn(CACHE)[1]],
  [
    'no folder will do any longer',
    0,
    `for (const path of ${JSON.stringify(['/mnt/home', ...TEMPORARY])}) fs.chmodSync(path, 0o500);
    process.setuid(${USER})`,
    'ERR_KEEPER_FAILED',
  ],
]) {
  rootTest(`a command that starts after ${what} gets ${keeper}`, async () => {
    const { later } = await newMachine().run({ uid, then });
    expect(later.map(withoutHash)).toEqual([keeper, keeper]);
  });
}

for (const [what, from, to, complaint] of [
  ['version', `"${version}"`, '"0.0.1"', `built for proctable 0.0.1, and this is ${version}`],
  ['target', /"linux-\w+(-musl)?": \{/, '"aix-ppc64": {', 'holds only aix-ppc64. Make it again'],
]) {
  rootTest(`a file for another ${what} is refused by name`, async () => {
    const { at, run, contents } = newMachine();
    fs.writeFileSync(
      at('/mnt/app.js'),
      fs.readFileSync(at('/mnt/app.js'), 'utf8').replace(from, to),
    );
    expect((await run()).reason).toContain(complaint);
    expect(contents()).toEqual([]);
  });
}
