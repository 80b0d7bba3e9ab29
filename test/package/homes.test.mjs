// A program that is run in someone else's project must not load that project's native code. Each
// project here holds working binaries, so only the path of the keeper that ran tells them apart.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { before, describe, it } from 'node:test';
import { hostTarget } from '../../scripts/targets.mjs';
import { ensureBun } from '../../scripts/toolchain.mjs';
import { singleExecutable, skip } from './single-executable.mjs';
import { devTool, exercise, installedIn, newFolder, newProject, run } from './support.mjs';

const host = hostTarget();

// With the addon it prints the keeper's path, and without it the reason.
const APP = `const { available, reason } = require('proctable').capabilities();
  if (available) require('./keeper.cjs');
  else console.log(JSON.stringify({ reason }));`;

let bun;
before(async () => {
  bun = await ensureBun();
});

function projectWithApp() {
  const project = newProject();
  writeFileSync(join(project, 'app.js'), APP);
  return project;
}

function bundle(project, outfile) {
  const args = ['app.js', '--bundle', '--platform=node', `--outfile=${outfile}`];
  run(project, devTool('esbuild'), args);
}

function copyPrebuilds(project, folder) {
  cpSync(installedIn(project, 'prebuilds'), join(folder, 'prebuilds'), { recursive: true });
}

/** A project with binaries wherever a relative path in a bundle could lead. */
function strangersProject() {
  const project = newProject();
  mkdirSync(join(project, 'dist'));
  writeFileSync(join(project, 'dist/index.js'), '');
  for (const folder of ['.', 'dist', 'node_modules/proctable/dist']) {
    copyPrebuilds(project, join(project, folder));
  }
  return project;
}

/** The program in `home` finds nothing until the prebuilds are beside it, and then takes those. */
function assertOnlyBeside(home, start) {
  const stranger = strangersProject();
  const { keeper, reason } = start(stranger);
  assert.equal(keeper, undefined);
  assert(reason.includes(`${join(home, host.addon)}: not found`), reason);
  copyPrebuilds(stranger, home);
  assert.equal(start(stranger).keeper, join(home, host.keeper));
  rmSync(home, { recursive: true }); // an executable takes 100 MB
}

describe('a Node single executable', { skip }, () => {
  for (const kind of ['relative', 'absolute']) {
    it(`whose main was ${kind} looks only beside itself`, async () => {
      const project = projectWithApp();
      bundle(project, 'dist/index.js');
      copyPrebuilds(project, join(project, 'dist'));
      const main = join(kind === 'absolute' ? project : '.', 'dist/index.js');
      const home = await singleExecutable(project, main);
      // Started through PATH, its own name among its arguments is a relative path too.
      const env = { PATH: [home, process.env.PATH].join(delimiter) };
      assertOnlyBeside(home, (cwd) => exercise(cwd, 'app', [], env));
    });
  }
});

it('a bundle takes no argument of the program for its main script', () => {
  const home = newFolder('home');
  bundle(projectWithApp(), join(home, 'app.js'));
  const load = `require(${JSON.stringify(join(home, 'app.js'))})`;
  assertOnlyBeside(home, (cwd) => exercise(cwd, 'node', ['-e', load, join(cwd, 'package.json')]));
});

describe('Bun', () => {
  it("prefers the installed package to what the working folder's .env names", () => {
    const [project, stranger] = [projectWithApp(), strangersProject()];
    for (const folder of ['.', stranger]) {
      writeFileSync(join(stranger, '.env'), `PROCTABLE_PREBUILD="${folder}"\n`);
      const { keeper } = exercise(stranger, bun, [join(project, 'app.js')]);
      assert.equal(keeper, installedIn(project, host.keeper));
    }
  });

  for (const flags of [[], ['--sourcemap']]) {
    it(`${['--compile', ...flags].join(' ')} looks only beside the executable`, () => {
      const [project, home] = [projectWithApp(), newFolder('home')];
      run(project, bun, ['build', 'app.js', '--compile', ...flags, `--outfile=${home}/app`]);
      assertOnlyBeside(home, (cwd) => exercise(cwd, join(home, 'app'), []));
    });
  }

  it('never takes a bundle back to where it was built', () => {
    const [project, home] = [projectWithApp(), newFolder('home')];
    run(project, bun, ['build', 'app.js', '--target=bun', `--outdir=${home}`]);
    assertOnlyBeside(home, (cwd) => exercise(cwd, bun, [join(home, 'app.js')]));
  });

  it('prefers the prebuilds beside a bundle to those that its source map leads to', () => {
    const [project, home] = [projectWithApp(), newFolder('home')];
    run(project, bun, ['build', 'app.js', '--target=bun', '--sourcemap', `--outdir=${home}`]);
    copyPrebuilds(project, home);
    assert.equal(exercise(project, bun, [join(home, 'app.js')]).keeper, join(home, host.keeper));
  });
});
