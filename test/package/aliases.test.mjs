// Installs concurrently and nodemon with each package manager, under the overrides that
// docs/installing.md gives for it. The packed aliases come from a registry on loopback.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { DROP_INS } from '../../scripts/drop-ins.mjs';
import { ensureApt } from '../../scripts/toolchain.mjs';
import { installWith, MANAGERS, startRegistry } from './managers.mjs';
import {
  checkout,
  devTool,
  emptyProject,
  exercise,
  installProject,
  newFolder,
  pretending,
  run,
  sandboxed,
  tarball,
  which,
} from './support.mjs';

const read = (path) => readFileSync(join(checkout, path), 'utf8');
const page = read('docs/installing.md');
const snippet = (manager) =>
  new RegExp(`With ${manager}\\b.*\n\n\`{3}\\w+\n([^\`]+)`).exec(page)[1];
const versionOf = (name) => JSON.parse(read(`node_modules/${name}/package.json`)).version;

const names = Object.keys(DROP_INS);
const dependencies = {
  proctable: '*',
  concurrently: versionOf('concurrently'),
  nodemon: versionOf('nodemon'),
};

let registry;
let project;
before(async () => {
  // The originals run these.
  await ensureApt(['lsof', 'procps']);
  const folder = newFolder('aliases');
  run(checkout, 'npm', ['run', 'aliases', '--', folder]);
  const aliases = readdirSync(folder).map((file) => join(folder, file));
  registry = await startRegistry(aliases);
  project = installProject([tarball, ...aliases]);
});
after(() => registry?.stop());

for (const [name, manager] of Object.entries(MANAGERS)) {
  it(`concurrently and nodemon run on the overrides of ${name}, with the addon or without`, async () => {
    const overrides = snippet(manager.overridesAs);
    const isPnpm = manager.overridesAs === 'pnpm';
    const { project, status, output, installAgain } = await installWith(manager, {
      registry,
      manifest: { dependencies, ...(isPnpm ? {} : JSON.parse(overrides)) },
      // supervisors.cjs starts them from node_modules.
      files: isPnpm
        ? { 'pnpm-workspace.yaml': overrides }
        : { '.yarnrc.yml': 'nodeLinker: node-modules\n' },
    });
    assert.equal(status, 0, output);
    // A lockfile must not mistake the original for the alias that has taken its name.
    rmSync(join(project, 'node_modules'), { recursive: true });
    const fromLockfile = installAgain();
    assert.equal(fromLockfile.status, 0, fromLockfile.output);

    const elsewhere = pretending({ platform: 'freebsd' }, /(concurrently|nodemon)(\.js)?$/);
    for (const env of [undefined, elsewhere]) {
      const works = { died: true, usesAddon: !env };
      const result = exercise(project, 'node', ['supervisors.cjs'], env);
      assert.deepEqual(result, { concurrently: works, nodemon: works });
    }
  });
}

describe('every alias answers', () => {
  const allRight = Object.fromEntries(names.map((name) => [name, true]));
  const assertAnswers = (folder, flags, env) =>
    assert.deepEqual(exercise(folder, 'node', [...flags, 'alias-answers.cjs'], env), allRight);

  it('with the addon, when no original is installed', () => {
    const bare = newFolder('bare');
    cpSync(project, bare, { recursive: true, verbatimSymlinks: true });
    for (const name of names)
      rmSync(join(bare, `node_modules/original-${name}`), { recursive: true });
    assertAnswers(bare, []);
  });
  it('on an unsupported system', () =>
    assertAnswers(project, [], pretending({ platform: 'freebsd' })));
  it('on a CPU with no prebuild', () => assertAnswers(project, [], pretending({ arch: 'mips' })));
  it('under --no-addons', () => assertAnswers(project, ['--no-addons']));

  it('in a bundle without binaries', () => {
    const folder = emptyProject();
    run(project, devTool('esbuild'), [
      ...['alias-answers.cjs', '--bundle', '--platform=node'],
      // ps-list, an ES module, cannot do without it.
      '--define:import.meta.url="file:///bundle.js"',
      `--outfile=${join(folder, 'alias-answers.cjs')}`,
    ]);
    // Bundled, pstree.remy takes itself for the main script and prints a line of its own.
    const lines = sandboxed(folder, 'node', ['alias-answers.cjs']).trim().split('\n');
    assert.deepEqual(JSON.parse(lines.at(-1)), allRight);
  });
});

const LOADED = `const loaded = () => ({
  addon: /proctable[.\\w]*\\.node/.test(fs.readFileSync('/proc/self/maps', 'utf8')),
  original: Object.keys(require.cache).some((file) => file.includes('/original-')),
});`;

it('loads neither the addon nor an original before the first call', () => {
  const program = `${LOADED}
    for (const name of ${JSON.stringify(names)}) require('@proctable/' + name);
    console.log(JSON.stringify(loaded()));`;
  for (const flags of [[], ['--no-addons']]) {
    const result = exercise(project, 'node', [...flags, '--eval', program]);
    assert.deepEqual(result, { addon: false, original: false });
  }
});

it('needs no `require` after capabilities(), and is not settled by a mock of fs', () => {
  const cases = [
    "require('proctable').capabilities(); module.constructor._load = null;",
    `const { readFileSync } = fs;
    fs.readFileSync = () => '';
    await pidusage(process.pid).catch(() => {});
    fs.readFileSync = readFileSync;`,
  ];
  for (const before of cases) {
    const program = `const pidusage = require('@proctable/pidusage');
      (async () => {
        ${before}
        console.log(JSON.stringify((await pidusage(process.pid)).pid === process.pid));
      })();`;
    assert.equal(exercise(project, 'node', ['--eval', program]), true);
  }
});

it('does not fall back for a lack of descriptors', () => {
  const program = `${LOADED}
    const pidusage = require('@proctable/pidusage');
    const taken = [];
    try {
      for (;;) taken.push(fs.openSync('/dev/null'));
    } catch {}
    pidusage(process.pid).catch(async ({ code }) => {
      for (const fd of taken) fs.closeSync(fd);
      await pidusage(process.pid);
      console.log(JSON.stringify({ code, ...loaded() }));
    });`;
  const result = exercise(project, 'prlimit', ['--nofile=128', 'node', '--eval', program]);
  assert.deepEqual(result, { code: 'EMFILE', addon: true, original: false });
});

it('pstree.remy falls back at its first call where there is no ps', () => {
  const bin = newFolder('bin');
  for (const name of ['sh', 'ls', 'grep', 'xargs', 'cat'])
    symlinkSync(which(name), join(bin, name));
  const program = `
    const psTree = require('@proctable/pstree.remy');
    psTree(process.ppid, (error, pids) =>
      console.log(error, pids.includes(String(process.pid)), psTree.hasPS, process.env.NO_PS));`;
  const args = ['--no-addons', '--eval', program];
  const output = sandboxed(project, process.execPath, args, { PATH: bin, NO_COLOR: '1' });
  assert.equal(output, 'null true false undefined\n');
});

it('each alias has the shape of its drop-in: by require, by import and in its types', () => {
  const compare = `(async () => {
    const shapeOf = (holder, main) =>
      Object.entries(holder).map(([key, value]) => [key, value === main || typeof value]);
    for (const name of ${JSON.stringify(names)}) {
      const shapes = ['@proctable/' + name, 'proctable/' + name].map(async (path) => {
        const main = require(path);
        return [main.name, main.length, shapeOf(main, main), shapeOf(await import(path), main)];
      });
      assert.deepStrictEqual(await shapes[0], await shapes[1]);
    }
  })()`;
  run(project, 'node', ['--eval', compare]);

  const files = {
    'all.cts': "import NAME = require('PATH');",
    'all.mts': "import NAME from 'PATH';",
  };
  for (const [file, form] of Object.entries(files)) {
    const load = (name, path) => form.replace('NAME', name).replace('PATH', path);
    const lines = names.flatMap((name, index) => [
      load(`alias${index}`, `@proctable/${name}`),
      load(`dropIn${index}`, `proctable/${name}`),
      `export const same${index}: typeof dropIn${index} = alias${index};`,
    ]);
    writeFileSync(join(project, file), lines.join('\n'));
  }
  run(project, devTool('tsc'), [
    ...['--noEmit', '--strict', '--target', 'es2022', '--module', 'node16'],
    ...['--types', 'node', '--typeRoots', join(checkout, 'node_modules', '@types')],
    ...Object.keys(files),
  ]);
});
