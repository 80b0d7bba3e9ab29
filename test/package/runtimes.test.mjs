import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, it } from 'node:test';
import { ensureCached, ensureConda } from '../../scripts/toolchain.mjs';
import { exercise, newProject } from './support.mjs';

const runtimes = [
  { name: 'node 20', spec: 'nodejs=20', program: 'node' },
  { name: 'node 22', spec: 'nodejs=22', program: 'node' },
  { name: 'node 24', spec: 'nodejs=24', program: 'node' },
  { name: 'bun', program: 'bun' },
  { name: 'deno', spec: 'deno=2', program: 'deno', flags: ['run', '--allow-all'] },
];

// Its makers' build: conda-forge's 1.3.11 crashes when any Worker ends, even an empty one.
const BUN = '@oven/bun-linux-x64@1.5.0';

function ensureBun() {
  return ensureCached('bun', BUN, (folder) => {
    mkdirSync(folder, { recursive: true });
    const unpack = 'tar -xzf "$(npm pack --silent "$0")" --strip-components=1 && rm ./*.tgz';
    execFileSync('sh', ['-c', unpack, BUN], { cwd: folder });
  });
}

let project;
before(() => {
  project = newProject();
});

for (const { name, spec, program, flags = [] } of runtimes) {
  describe(name, () => {
    let command = process.execPath;
    before(async () => {
      if (name === `node ${Number.parseInt(process.versions.node, 10)}`) return;
      const folder = spec ? await ensureConda(name.replace(' ', ''), [spec]) : await ensureBun();
      command = join(folder, 'bin', program);
    });

    for (const file of ['require.cjs', 'import.mjs', 'worker.cjs']) {
      it(`runs ${file}`, () => {
        const env = { DENO_NO_UPDATE_CHECK: '1' };
        assert.equal(exercise(project, command, [...flags, file], env).runtime, name);
      });
    }

    it('recovers from a first call without a free descriptor', () => {
      const limited = ['-c', 'ulimit -n 256 && exec "$@"', 'sh', command, ...flags];
      const env = { ...process.env, DENO_NO_UPDATE_CHECK: '1' };
      const options = { cwd: project, env, encoding: 'utf8' };
      assert.equal(
        execFileSync('sh', [...limited, 'no-descriptors.cjs'], options),
        'unknown alive\n',
      );
    });
  });
}
