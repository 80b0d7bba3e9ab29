import assert from 'node:assert/strict';
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, it } from 'node:test';
import { filesOf } from '../../scripts/prebuild/stamp.mjs';
import { targets } from '../../scripts/targets.mjs';
import {
  exercise,
  installedIn,
  installProject,
  newFolder,
  run,
  tarball,
  unpackTarball,
  which,
} from './support.mjs';

/** An environment whose PATH has node, npm and a shell: no compiler, no make, no Python. */
function withoutCompiler() {
  const bin = newFolder('bin');
  for (const name of ['node', 'npm', 'sh']) {
    symlinkSync(which(name), join(bin, name));
  }
  return { PATH: bin };
}

describe('npm install TARBALL, with no compiler', () => {
  let env;
  let project;
  before(() => {
    env = withoutCompiler();
    project = installProject([tarball], env);
  });

  it('builds nothing', () => assert(!existsSync(installedIn(project, 'build'))));
  it('runs by require', () => exercise(project, 'node', ['require.cjs'], env));
  it('runs by import', () => exercise(project, 'node', ['import.mjs'], env));
  it('runs in a Worker', () => exercise(project, 'node', ['worker.cjs'], env));
  it('runs a command under the keeper', () => exercise(project, 'node', ['spawn-tree.cjs'], env));

  it('gives require and import the same objects', () => {
    assert.deepEqual(JSON.parse(run(project, 'node', ['shared-state.mjs'], env)), []);
  });

  it('records no install script, and has `npm publish` add none', () => {
    assert.equal(JSON.parse(readFileSync(installedIn(project, 'package.json'))).gypfile, false);
    assert.doesNotMatch(
      readFileSync(join(project, 'package-lock.json'), 'utf8'),
      /hasInstallScript/,
    );
  });
});

it('installs from a folder into which it was unpacked, and builds nothing', () => {
  const env = withoutCompiler();
  const project = installProject(['--install-links', unpackTarball()], env);
  assert(!existsSync(installedIn(project, 'build')));
  exercise(project, 'node', ['require.cjs'], env);
});

it('packs nothing but the build, the prebuilds and what it takes to compile the addon', () => {
  const prebuilt = targets.flatMap(filesOf);
  const expected =
    /^(dist\/|native\/|(scripts\/(compile|stage)\.mjs|package\.json|(README|CHANGELOG)\.md|LICENSE)$)/;
  const strays = run('.', 'tar', ['-tzf', tarball])
    .trim()
    .split('\n')
    .map((entry) => entry.replace('package/', ''))
    .filter((file) => !expected.test(file) && !prebuilt.includes(file));
  assert.deepEqual(strays, []);
});
