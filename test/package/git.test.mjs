import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { before, describe, it } from 'node:test';
import { pathToFileURL } from 'node:url';
import {
  copyCheckout,
  exercise,
  installedIn,
  installProject,
  pretending,
  run,
} from './support.mjs';

let url;
before(() => {
  const repository = copyCheckout();
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];
  run(repository, 'git', ['init', '--quiet']);
  run(repository, 'git', ['add', '.']);
  run(repository, 'git', [...author, 'commit', '--quiet', '--no-gpg-sign', '--message=test']);
  url = `git+${pathToFileURL(repository)}`;
});

// The dev dependencies must still be those that run on this machine.
const PREPARE = /(build-clone\.mjs|check-system\.js)$/;

describe('npm install GIT_URL', () => {
  let project;
  before(() => {
    project = installProject([url], { JOBS: 'max' });
  });

  it('builds from source, and installs only the binaries of that build', () => {
    assert.deepEqual(readdirSync(installedIn(project, 'prebuilds')), [`linux-${process.arch}`]);
    assert(!existsSync(installedIn(project, 'build')));
  });
  it('runs by require', () => exercise(project, 'node', ['require.cjs']));
  it('runs by import', () => exercise(project, 'node', ['import.mjs']));
  it('runs a command under the keeper', () => exercise(project, 'node', ['spawn-tree.cjs']));
});

it('installs on an unsupported system, without an addon', () => {
  const project = installProject([url], pretending({ platform: 'freebsd' }, PREPARE));
  assert(!existsSync(installedIn(project, 'prebuilds')));
  const { reason } = exercise(
    project,
    'node',
    ['failure.cjs'],
    pretending({ platform: 'freebsd' }),
  );
  assert.match(reason, /Only Linux, macOS and Windows are supported/);
});
