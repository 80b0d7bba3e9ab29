// A small library that depends on proctable, installed from a registry by each package manager.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { version } from '../../scripts/prebuild/stamp.mjs';
import { installWith, MANAGERS, startRegistry } from './managers.mjs';
import { exercise, newFolder, pretending, run, tarball } from './support.mjs';

// By `spawnTree`, which also needs the keeper to have stayed an executable file.
const LIBRARY = `
const { spawnTree } = require('proctable');
exports.home = require('node:path').dirname(require.resolve('proctable/package.json'));
exports.start = (command, args) => {
  const tree = spawnTree(command, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  return { pid: tree.child.pid, stdout: tree.child.stdout, stop: () => tree.kill() };
};
`;

function packLibrary(proctable) {
  const folder = newFolder('library');
  const manifest = { name: 'job-runner', version: '1.0.0', dependencies: { proctable } };
  writeFileSync(join(folder, 'package.json'), JSON.stringify(manifest));
  writeFileSync(join(folder, 'index.js'), LIBRARY);
  return join(folder, run(folder, 'npm', ['pack', '--silent']).trim());
}

let registry;
before(async () => {
  registry = await startRegistry([packLibrary(`^${version}`)]);
});
after(() => registry?.stop());

const manifest = { dependencies: { 'job-runner': '1.0.0' } };

function assertQuiet({ status, output }) {
  assert.equal(status, 0, output);
  assert.doesNotMatch(output, /script|must be built|ignored build|blocked|postinstall/i);
}

it('is published with no install script', async () => {
  const { versions } = await (await fetch(`${registry.address}/proctable`)).json();
  const { scripts, gypfile } = versions[version];
  assert.equal(gypfile, false);
  assert.deepEqual(
    Object.keys(scripts).filter((name) => name.endsWith('install')),
    [],
  );
});

for (const [name, manager] of Object.entries(MANAGERS)) {
  describe(name, () => {
    const [node, ...flags] = manager.runtime ?? ['node'];
    let install;
    before(async () => {
      install = await installWith(manager, { registry, manifest });
    });

    it('installs the library without a word about scripts', () => {
      assertQuiet(install);
      const locks = readdirSync(install.project).filter((file) => /\block\b/.test(file));
      assert.equal(locks.length, 1);
      const lock = readFileSync(join(install.project, locks[0]), 'utf8');
      assert.doesNotMatch(lock, /hasInstallScript|requiresBuild/);
    });

    it('builds nothing, and the library kills a tree', () => {
      const { home, ...running } = exercise(install.project, node, [...flags, 'library.cjs']);
      assert.deepEqual(running, { before: [true, true], after: [false, false] });
      assert(!existsSync(join(home, 'build')));
    });

    it('installs the tarball itself, and runs nothing', async () => {
      const dependencies = { proctable: `file:${tarball}` };
      const { project, ...result } = await installWith(manager, {
        registry,
        manifest: { dependencies },
      });
      assertQuiet(result);
      const folder = run(project, node, [...flags, '-p', "require.resolve('proctable')"]).trim();
      assert(!existsSync(join(folder, '../../build')));
      exercise(project, node, [...flags, 'spawn-tree.cjs']);
    });
  });
}

it('on an unsupported system it installs and imports, and the first call explains', async () => {
  const env = pretending({ platform: 'freebsd' });
  const install = await installWith(MANAGERS['strict npm'], { registry, manifest, env });
  assertQuiet(install);
  const program = `
    import 'proctable';
    import { start } from 'job-runner';
    try {
      start('true', []);
    } catch ({ code, message }) {
      console.log(JSON.stringify({ code, message }));
    }`;
  const error = exercise(install.project, 'node', ['--input-type=module', '-e', program], env);
  assert.equal(error.code, 'ERR_DLOPEN_FAILED');
  assert.match(error.message, /freebsd[\s\S]*Only Linux, macOS and Windows are supported/);
});
