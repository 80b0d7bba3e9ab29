import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, it } from 'node:test';
import { ensureApt, ensureBun, ensureConda } from '../../scripts/toolchain.mjs';
import { exercise, newProject } from './support.mjs';

const runtimes = [
  { name: 'node 20', spec: 'nodejs=20', program: 'node' },
  { name: 'node 22', spec: 'nodejs=22', program: 'node' },
  { name: 'node 24', spec: 'nodejs=24', program: 'node' },
  { name: 'bun', program: 'bun' },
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
      const fromConda = async () =>
        join(await ensureConda(name.replace(' ', ''), [spec]), 'bin', program);
      command = await (spec ? fromConda() : ensureBun());
    });

    for (const file of ['require.cjs', 'import.mjs', 'worker.cjs']) {
      it(`runs ${file}`, () => {
        const env = { DENO_NO_UPDATE_CHECK: '1' };
        assert.equal(exercise(project, command, [...flags, file], env).runtime, name);
      });
    }

    it('runs app.mjs', () => {
      const env = { DENO_NO_UPDATE_CHECK: '1' };
      assert.equal(exercise(project, command, [...flags, 'app.mjs'], env).containment, 'kernel');
    });

    it('dies of SIGINT once killOnSignal has ended its tree', () => {
      const script = `require('proctable').spawnTree('sleep', ['20'], { killOnSignal: true });
        process.kill(process.pid, 'SIGINT');`;
      writeFileSync(join(project, 'interrupted.cjs'), script);
      const options = { cwd: project, env: { ...process.env, DENO_NO_UPDATE_CHECK: '1' } };
      assert.equal(spawnSync(command, [...flags, 'interrupted.cjs'], options).signal, 'SIGINT');
    });

    it('runs a command with the descriptors that it was given, and none of its own', () => {
      // Above these, Deno's own spawn leaks copies of its three streams.
      const list = `bash -c 'for fd in {0..19}; do [ -e /dev/fd/$fd ] && echo $fd; done; true'`;
      const env = { ...process.env, DENO_NO_UPDATE_CHECK: '1' };
      const under = (...wrapper) =>
        execFileSync('sh', ['-c', `"$@" ${list} 3<. 6<.`, 'sh', ...wrapper], { cwd: project, env });
      const cli = 'node_modules/proctable/dist/cli.js';
      assert.equal(`${under(command, ...flags, cli, 'run', '--')}`, `${under('env')}`);
    });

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

it('Deno needs only the permissions that the error names, also where musl is installed', async () => {
  await ensureApt(['musl']);
  const deno = join(await ensureConda('deno', ['deno=2']), 'bin', 'deno');
  writeFileSync(
    join(project, 'able.cjs'),
    "console.log(JSON.stringify(require('proctable').capabilities()))",
  );
  const args = ['run', '--allow-ffi', '--allow-read', 'able.cjs'];
  const { available, reason } = exercise(project, deno, args, { DENO_NO_UPDATE_CHECK: '1' });
  assert(available, reason);
});
