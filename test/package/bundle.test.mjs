// Runs the recipes exactly as docs/bundling.md gives them, on a program that uses `require` and
// on one that uses `import`. The output then runs where no node_modules can be reached.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { before, describe, it } from 'node:test';
import { nodeFileTrace } from '@vercel/nft';
import { ensureBun } from '../../scripts/toolchain.mjs';
import { checkout, devTool, exercise, newFolder, newProject, run } from './support.mjs';

const page = fs.readFileSync(join(checkout, 'docs', 'bundling.md'), 'utf8');
const recipes = [...page.matchAll(/```sh\n((?:npx esbuild|bun build) [^`]+)```/g)];
const [external, commonjs, esm, byBun, compiled] = recipes.map((match) => match[1]);

let env;
before(async () => {
  const PATH = [dirname(await ensureBun()), process.env.PATH].join(delimiter);
  env = { ESBUILD: devTool('esbuild'), PATH };
});

function projectOf(source) {
  const project = newProject();
  fs.copyFileSync(join(project, source), join(project, 'app.js'));
  return project;
}

/** A project in which the recipe has run, with the checkout's esbuild. */
function bundled(recipe, source) {
  const project = projectOf(source);
  run(project, 'sh', ['-ec', recipe.replace('npx esbuild', '"$ESBUILD"')], env);
  return project;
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

it('knows every recipe on the page', () => assert.equal(recipes.length, 5));

for (const source of ['app.cjs', 'app.mjs']) {
  describe(source, () => {
    it('runs as an external', () => assertRuns(bundled(external, source), 'node', 'out/app.js'));

    it("runs in a CommonJS bundle, among another package's prebuilds", () => {
      const folder = deployed(bundled(commonjs, source));
      const prebuilds = join(folder, 'out', 'prebuilds');
      for (const name of fs.readdirSync(prebuilds)) {
        fs.writeFileSync(join(prebuilds, name, 'a.glibc.node'), '');
      }
      assertRuns(folder, 'node', 'out/app.js');
    });

    it('runs in an ES module bundle, also when another program imports that', () => {
      const folder = deployed(bundled(esm, source));
      assertRuns(folder, 'node', 'out/app.mjs');
      fs.writeFileSync(join(folder, 'main.mjs'), "import './out/app.mjs';");
      assertRuns(folder, 'node', 'main.mjs');
    });

    it("runs in Bun's bundle, under Bun and under Node", () => {
      const folder = deployed(bundled(byBun, source));
      for (const runtime of ['bun', 'node']) assertRuns(folder, runtime, 'out/app.mjs');
    });

    it("runs in Bun's executable", () => {
      const folder = deployed(bundled(compiled, source));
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
  const project = bundled(byBun, 'app.mjs');
  const original = join(project, 'node_modules/proctable/prebuilds');
  for (const file of fs.readdirSync(original, { recursive: true })) {
    if (file.endsWith('.node')) fs.writeFileSync(join(original, file), 'of another version');
  }
  assertRuns(project, 'node', 'out/app.mjs');
});

it('still runs with the banner that an older Node needs', () => {
  const [, banner] = /--banner:js='([^']+)'/.exec(page);
  const recipe = esm.replace('--bundle', () => `--bundle --banner:js='${banner}'`);
  const folder = deployed(bundled(recipe, 'app.mjs'));
  fs.writeFileSync(join(folder, 'older.cjs'), 'delete process.getBuiltinModule;');
  assertRuns(folder, 'node', '--require=./older.cjs', 'out/app.mjs');
});
