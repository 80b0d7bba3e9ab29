import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, it } from 'node:test';
import { checkout, devTool, newProject, run, tarball } from './support.mjs';

it('passes publint', () => run('.', devTool('publint'), ['run', '--strict', tarball]));

it('has the right types for every entry point under every resolution', () =>
  run('.', devTool('attw'), ['--no-definitely-typed', '--format', 'ascii', tarball]));

describe('a TypeScript project compiles', () => {
  let project;
  before(() => {
    project = newProject();
    for (const copy of ['types.cts', 'types.mts']) {
      copyFileSync(join(project, 'types.ts'), join(project, copy));
    }
  });

  for (const [module, resolution, file] of [
    ['node16', 'node16', 'types.cts'],
    ['node16', 'node16', 'types.mts'],
    ['esnext', 'bundler', 'types.ts'],
  ]) {
    it(`${file} with ${resolution} resolution`, () =>
      run(project, devTool('tsc'), [
        ...['--noEmit', '--strict', '--target', 'es2022', '--lib', 'es2022'],
        ...['--module', module, '--moduleResolution', resolution],
        ...['--types', 'node', '--typeRoots', join(checkout, 'node_modules', '@types')],
        file,
      ]));
  }
});
