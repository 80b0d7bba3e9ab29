// Installs concurrently and nodemon with each package manager, under the overrides that
// docs/installing.md gives for it. The packed aliases come from a registry on loopback.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, it } from 'node:test';
import { fileURLToPath } from 'node:url';
import { DROP_INS } from '../../scripts/drop-ins.mjs';
import { ensureUnpacked } from '../../scripts/toolchain.mjs';
import {
  checkout,
  devTool,
  exercise,
  installProject,
  newFolder,
  run,
  tarball,
} from './support.mjs';

const read = (path) => readFileSync(join(checkout, path), 'utf8');
const page = read('docs/installing.md');
const snippet = (manager) =>
  new RegExp(`With ${manager}\\b.*\n\n\`{3}\\w+\n([^\`]+)`).exec(page)[1];
const versionOf = (name) => JSON.parse(read(`node_modules/${name}/package.json`)).version;

// proctable itself is this checkout's, not the registry's.
const proctable = `file:${tarball}`;
const dependencies = {
  proctable,
  concurrently: versionOf('concurrently'),
  nodemon: versionOf('nodemon'),
};

let aliases;
let registry;
let npmrc;
before(async () => {
  const folder = newFolder('aliases');
  run(checkout, 'npm', ['run', 'aliases', '--', folder]);
  aliases = readdirSync(folder).map((file) => join(folder, file));
  const server = fileURLToPath(new URL('scope-registry.mjs', import.meta.url));
  registry = spawn(process.execPath, [server, ...aliases], { stdio: ['pipe', 'pipe', 'inherit'] });
  const [address] = await once(registry.stdout, 'data');
  npmrc = `@proctable:registry=${address}`;
});
after(() => registry?.stdin.end());

function projectWith(settings) {
  const project = newFolder('project');
  cpSync(new URL('consumer', import.meta.url), project, { recursive: true });
  const manifest = { private: true, dependencies, ...settings };
  writeFileSync(join(project, 'package.json'), JSON.stringify(manifest));
  writeFileSync(join(project, '.npmrc'), npmrc);
  return project;
}

function assertSupervisorsWork(project) {
  const works = { died: true, usesAddon: true };
  const result = exercise(project, 'node', ['supervisors.cjs']);
  assert.deepEqual(result, { concurrently: works, nodemon: works });
}

const QUIET = ['install', '--ignore-scripts', '--prefer-offline'];

it("concurrently and nodemon run on npm's overrides", () => {
  const project = projectWith(JSON.parse(snippet('npm')));
  run(project, 'npm', [...QUIET, '--no-audit', '--no-fund']);
  assertSupervisorsWork(project);
});

it("concurrently and nodemon run on pnpm's overrides", async () => {
  const pnpm = join(await ensureUnpacked('pnpm', 'pnpm@10.18.0'), 'bin/pnpm.cjs');
  const project = projectWith({});
  const overrides = `${snippet('pnpm')}  proctable: ${proctable}\n`;
  writeFileSync(join(project, 'pnpm-workspace.yaml'), overrides);
  run(project, 'node', [
    pnpm,
    ...QUIET,
    '--no-frozen-lockfile',
    `--store-dir=${newFolder('store')}`,
  ]);
  assertSupervisorsWork(project);
});

it("concurrently and nodemon run on Yarn's resolutions", async () => {
  const yarn = join(await ensureUnpacked('yarn', 'yarn@1.22.22'), 'bin/yarn.js');
  const { resolutions } = JSON.parse(snippet('Yarn'));
  const project = projectWith({ resolutions: { ...resolutions, proctable } });
  // Yarn would prefer its own default to the registry that npm is set to.
  const YARN_REGISTRY = run(project, 'npm', ['config', 'get', 'registry']).trim();
  run(project, 'node', [yarn, ...QUIET, `--cache-folder=${newFolder('cache')}`], { YARN_REGISTRY });
  assertSupervisorsWork(project);
});

it('each alias is its drop-in: by require, by import and in its types', () => {
  const project = installProject(['--ignore-scripts', tarball, ...aliases]);
  const names = Object.keys(DROP_INS);
  assert.equal(aliases.length, names.length);
  const compare = `(async () => {
    for (const name of ${JSON.stringify(names)}) {
      const [alias, dropIn] = ['@proctable/' + name, 'proctable/' + name];
      assert.equal(require(alias), require(dropIn));
      assert.deepStrictEqual({ ...(await import(alias)) }, { ...(await import(dropIn)) });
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
