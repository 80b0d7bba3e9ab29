// Runs the esbuild recipes exactly as docs/installing.md gives them.
import assert from 'node:assert/strict';
import { copyFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { checkout, devTool, exercise, newFolder, newProject, run } from './support.mjs';

const page = readFileSync(join(checkout, 'docs', 'installing.md'), 'utf8');
const recipes = [...page.matchAll(/```sh\n(npx esbuild [^`]+)```/g)].map((match) => match[1]);

/** A project in which the recipe has run, with the checkout's esbuild. */
function bundled(recipe, source = 'require.cjs') {
  const project = newProject();
  copyFileSync(join(project, source), join(project, 'app.js'));
  const script = recipe.replace('npx esbuild', '"$ESBUILD"');
  run(project, 'sh', ['-ec', script], { ESBUILD: devTool('esbuild') });
  return project;
}

/** A folder with the output and the fixture, from which no node_modules can be reached. */
function deployed(project) {
  const folder = newFolder('deployed');
  cpSync(join(project, 'out'), join(folder, 'out'), { recursive: true });
  copyFileSync(join(project, 'tree.cjs'), join(folder, 'tree.cjs'));
  rmSync(project, { recursive: true });
  return folder;
}

const [external, commonjs, esm] = recipes;

it('knows every recipe on the page', () => assert.equal(recipes.length, 3));

it('runs as an external', () => exercise(bundled(external), 'node', ['out/app.js']));

it('runs in an ES module bundle', () => exercise(deployed(bundled(esm)), 'node', ['out/app.mjs']));

it('runs in a bundle of a program that imports it', () =>
  exercise(deployed(bundled(esm, 'import.mjs')), 'node', ['out/app.mjs']));

it("runs in a CommonJS bundle, among another package's prebuilds", () => {
  const folder = deployed(bundled(commonjs));
  const prebuilds = join(folder, 'out', 'prebuilds');
  for (const name of readdirSync(prebuilds))
    writeFileSync(join(prebuilds, name, 'a.glibc.node'), '');
  exercise(folder, 'node', ['out/app.js']);
});
