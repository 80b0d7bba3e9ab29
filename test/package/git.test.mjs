import assert from 'node:assert/strict';
import { accessSync, existsSync } from 'node:fs';
import { before, describe, it } from 'node:test';
import { pathToFileURL } from 'node:url';
import { copyCheckout, exercise, installedIn, installProject, run } from './support.mjs';

describe('npm install GIT_URL', () => {
  let project;
  before(() => {
    const repository = copyCheckout();
    const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];
    run(repository, 'git', ['init', '--quiet']);
    run(repository, 'git', ['add', '.']);
    run(repository, 'git', [...author, 'commit', '--quiet', '--no-gpg-sign', '--message=test']);
    project = installProject([`git+${pathToFileURL(repository)}`], { JOBS: 'max' });
  });

  it('builds from source', () => {
    assert(!existsSync(installedIn(project, 'prebuilds')));
    accessSync(installedIn(project, 'build/Release/proctable.node'));
  });
  it('runs by require', () => exercise(project, 'node', ['require.cjs']));
  it('runs by import', () => exercise(project, 'node', ['import.mjs']));
  it('runs a command under the keeper', () => exercise(project, 'node', ['spawn-tree.cjs']));
});
