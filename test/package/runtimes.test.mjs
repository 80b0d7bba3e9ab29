import assert from 'node:assert/strict';
import { join } from 'node:path';
import { before, describe, it } from 'node:test';
import { ensureConda } from '../../scripts/toolchain.mjs';
import { exercise, newProject } from './support.mjs';

const runtimes = [
  { name: 'node 20', spec: 'nodejs=20', program: 'node' },
  { name: 'node 22', spec: 'nodejs=22', program: 'node' },
  { name: 'node 24', spec: 'nodejs=24', program: 'node' },
  { name: 'bun', spec: 'bun=1', program: 'bun' },
  { name: 'deno', spec: 'deno=2', program: 'deno', flags: ['run', '--allow-all'] },
];

let project;
before(() => {
  project = newProject();
});

for (const { name, spec, program, flags = [] } of runtimes) {
  describe(name, () => {
    let command = process.execPath;
    before(async () => {
      if (name === `node ${Number.parseInt(process.versions.node, 10)}`) return;
      command = join(await ensureConda(name.replace(' ', ''), [spec]), 'bin', program);
    });

    for (const file of ['require.cjs', 'import.mjs', 'worker.cjs']) {
      it(`runs ${file}`, () => {
        const env = { DENO_NO_UPDATE_CHECK: '1' };
        assert.equal(exercise(project, command, [...flags, file], env).runtime, name);
      });
    }
  });
}
