// Runs the recipes exactly as docs/bundling.md gives them, on a program that uses `require` and
// on one that uses `import`. The output then runs where no node_modules can be reached.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { before, describe, it } from 'node:test';
import { nodeFileTrace } from '@vercel/nft';
import { ensureBun, ensureUnpacked } from '../../scripts/toolchain.mjs';
import { singleExecutable, skip } from './single-executable.mjs';
import { checkout, devTool, exercise, newFolder, newProject, run } from './support.mjs';

const page = fs.readFileSync(join(checkout, 'docs', 'bundling.md'), 'utf8');
const recipes = page.match(/^(npx|bun|cp) .+/gm);
const [embed, commonjs, esm, byBun, compiled, ncc, external, copy] = recipes;
const beside = (recipe) => `${recipe}\n${copy}`;

let env;
before(async () => {
  env = {
    ESBUILD: devTool('esbuild'),
    NCC: join(await ensureUnpacked('ncc', '@vercel/ncc@0.38.4'), 'dist/ncc/cli.js'),
    PATH: [dirname(await ensureBun()), process.env.PATH].join(delimiter),
  };
});

function projectOf(source) {
  const project = newProject();
  fs.copyFileSync(join(project, source), join(project, 'app.js'));
  return project;
}

/** A project in which the recipe has run, with the checkout's esbuild. */
function bundled(recipe, source, project = projectOf(source)) {
  const script = recipe.replace('npx esbuild', '"$ESBUILD"').replace('npx ncc', 'node "$NCC"');
  run(project, 'sh', ['-ec', script], env);
  return project;
}

/** The same, for a program that first imports the embedded binaries. */
function embedded(recipe, source) {
  const project = projectOf(source);
  const line = source.endsWith('.mjs') ? "import './binaries.cjs';" : "require('./binaries.cjs');";
  const app = join(project, 'app.js');
  fs.writeFileSync(app, `${line}\n${fs.readFileSync(app, 'utf8')}`);
  return bundled(`${embed}\n${recipe}`, source, project);
}

/** A new folder that holds only `paths`. The project is removed. */
function deployed(project, paths = ['out']) {
  const folder = newFolder('deployed');
  for (const path of paths) fs.cpSync(join(project, path), join(folder, path), { recursive: true });
  fs.rmSync(project, { recursive: true });
  return folder;
}

function assertRuns(folder, command, ...args) {
  // Only the keeper contains a tree so.
  assert.deepEqual(exercise(folder, command, args, env), { containment: 'kernel' });
}

/** It runs twice, and leaves nothing but one folder in its cache. */
function assertRunsAlone(folder, command, ...args) {
  const XDG_CACHE_HOME = newFolder('cache');
  const BUN_RUNTIME_TRANSPILER_CACHE_PATH = '0'; // Bun keeps files there too
  for (const _ of ['first', 'second']) {
    const result = exercise(folder, command, args, {
      ...env,
      XDG_CACHE_HOME,
      BUN_RUNTIME_TRANSPILER_CACHE_PATH,
    });
    assert.deepEqual(result, { containment: 'kernel' });
  }
  const files = fs.readdirSync(XDG_CACHE_HOME, { recursive: true }).sort().join();
  assert.match(files, /^(proctable-\w+-\w+),\1\/proctable-keeper,\1\/proctable\.node$/);
  fs.rmSync(folder, { recursive: true }); // an executable takes 100 MB
}

it('knows every recipe on the page', () => assert.equal(recipes.length, 8));

for (const source of ['app.cjs', 'app.mjs']) {
  describe(source, () => {
    for (const [name, recipe, file, ...runtime] of [
      ['a CommonJS bundle', commonjs, 'out/app.js', 'node'],
      ['an ES module bundle', esm, 'out/app.mjs', 'node'],
      ["ncc's bundle", ncc, 'out/index.js', 'node'],
      ["Bun's bundle", byBun, 'out/app.mjs', 'bun'],
      ["Bun's executable", compiled, './out/app'],
    ]) {
      it(`runs embedded in ${name}`, () =>
        assertRunsAlone(deployed(embedded(recipe, source), [file]), ...runtime, file));
    }

    it('runs embedded in a Node single executable', { skip }, async () => {
      const project = embedded(commonjs, source);
      const folder = await singleExecutable(project, 'out/app.js');
      fs.rmSync(project, { recursive: true });
      assertRunsAlone(folder, './app');
    });

    it('runs as an external', () => assertRuns(bundled(external, source), 'node', 'out/app.js'));

    it("runs in a CommonJS bundle, among another package's prebuilds", () => {
      const folder = deployed(bundled(beside(commonjs), source));
      const prebuilds = join(folder, 'out', 'prebuilds');
      for (const name of fs.readdirSync(prebuilds)) {
        fs.writeFileSync(join(prebuilds, name, 'a.glibc.node'), '');
      }
      assertRuns(folder, 'node', 'out/app.js');
    });

    it('runs in an ES module bundle, also when another program imports that', () => {
      const folder = deployed(bundled(beside(esm), source));
      assertRuns(folder, 'node', 'out/app.mjs');
      fs.writeFileSync(join(folder, 'main.mjs'), "import './out/app.mjs';");
      assertRuns(folder, 'node', 'main.mjs');
    });

    it("runs in Bun's bundle, under Bun and under Node", () => {
      const folder = deployed(bundled(beside(byBun), source));
      for (const runtime of ['bun', 'node']) assertRuns(folder, runtime, 'out/app.mjs');
    });

    it("runs in Bun's executable", () => {
      const folder = deployed(bundled(beside(compiled), source));
      assertRuns(folder, './out/app');
      fs.rmSync(folder, { recursive: true }); // 100 MB
    });

    it('runs from the files that @vercel/nft traces', async () => {
      const project = projectOf(source);
      const { fileList } = await nodeFileTrace([join(project, source)], { base: project });
      assertRuns(deployed(project, fileList), 'node', source);
    });
  });
}

it('prefers the prebuilds beside a bundle to those where it was built', () => {
  const project = bundled(beside(byBun), 'app.mjs');
  const original = join(project, 'node_modules/proctable/prebuilds');
  for (const file of fs.readdirSync(original, { recursive: true })) {
    if (file.endsWith('.node')) fs.writeFileSync(join(original, file), 'of another version');
  }
  assertRuns(project, 'node', 'out/app.mjs');
});

it('still runs with the banner that an older Node needs', () => {
  const [, banner] = /--banner:js='([^']+)'/.exec(page);
  const recipe = beside(esm).replace('--bundle', () => `--bundle --banner:js='${banner}'`);
  const folder = deployed(bundled(recipe, 'app.mjs'));
  fs.writeFileSync(join(folder, 'older.cjs'), 'delete process.getBuiltinModule;');
  assertRuns(folder, 'node', '--require=./older.cjs', 'out/app.mjs');
});
