// Builds an installed copy from source, and checks what that would do on the systems that are not at
// hand. Node's own common.gypi is merged over binding.gyp, so only what comes out of gyp counts.
import assert from 'node:assert/strict';
import { copyFileSync, existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { before, describe, it } from 'node:test';
import { PACKED_GYP } from '../../scripts/stage.mjs';
import { ensureConda } from '../../scripts/toolchain.mjs';
import { installWith, MANAGERS, startRegistry } from './managers.mjs';
import {
  attempt,
  checkout,
  devTool,
  exercise,
  installedIn,
  newProject,
  pretending,
  run,
} from './support.mjs';

const manual = readFileSync(join(checkout, 'docs/installing.md'), 'utf8');
const [, COMPILE] = /## Building from source\n[^#]*?```sh\n(.+)/.exec(manual);

const UNSUPPORTED = /cannot be built on freebsd\. Only Linux, macOS and Windows are supported/;
const GENERATOR = 'resolved_settings.py';

// Folders that hold Node's headers, and so its common.gypi.
const nodes = {
  'this Node': () => dirname(dirname(process.execPath)),
  'Node 24': () => ensureConda('node24', ['nodejs=24']),
};

let folder;
before(() => {
  folder = installedIn(newProject());
  copyFileSync(new URL(GENERATOR, import.meta.url), join(folder, GENERATOR));
  copyFileSync(join(folder, PACKED_GYP), join(folder, 'binding.gyp'));
});

async function resolve(node, os) {
  const gypArguments = ['-f', GENERATOR, `-DOS=${os}`];
  run(folder, devTool('node-gyp'), [
    'configure',
    `--nodedir=${await node()}`,
    '--',
    ...gypArguments,
  ]);
  return JSON.parse(readFileSync(join(folder, 'resolved.json'), 'utf8'));
}

for (const [name, node] of Object.entries(nodes)) {
  describe(`with the headers of ${name}`, () => {
    it('Xcode compiles the macOS back end as C++17, with exceptions', async () => {
      const targets = await resolve(node, 'mac');
      assert.deepEqual(Object.keys(targets).sort(), ['proctable', 'proctable-keeper']);
      for (const { sources, xcode, xcodeFlags } of Object.values(targets)) {
        assert(sources.includes('native/darwin/table.cc'));
        assert(xcodeFlags.includes('-std=c++17'), xcodeFlags.join(' '));
        assert(!xcodeFlags.includes('-fno-exceptions'), xcodeFlags.join(' '));
        assert.equal(xcode.MACOSX_DEPLOYMENT_TARGET, '11.0');
      }
    });

    it('MSVC compiles the Windows back end with unwinding', async () => {
      const targets = await resolve(node, 'win');
      assert.deepEqual(Object.keys(targets).sort(), ['proctable', 'proctable-helper']);
      for (const { sources, msvc, defines } of Object.values(targets)) {
        assert(sources.includes('native/win32/console.cc'));
        assert.equal(msvc.ExceptionHandling, '1');
        assert(msvc.AdditionalOptions.includes('/utf-8'));
        assert(!defines.includes('_HAS_EXCEPTIONS=0'));
      }
      assert(!targets['proctable-helper'].sources.some((it) => /delay_load/.test(it)));
    });
  });
}

describe(COMPILE, () => {
  const compile = (project, env) => attempt(project, 'sh', ['-c', COMPILE], env);

  // pnpm's layout is the hardest: the package is behind a link, and its dependency is not hoisted.
  it('builds a copy that pnpm installed, on a CPU with no prebuild', async (t) => {
    const registry = await startRegistry();
    t.after(registry.stop);
    const manifest = { dependencies: { proctable: '*' } };
    const { project } = await installWith(MANAGERS['pnpm 12'], { registry, manifest });
    const { status, output } = compile(project);
    assert.equal(status, 0, output);

    const env = pretending({ arch: 'mips' });
    assert.equal(exercise(project, 'node', ['require.cjs'], env).arch, 'mips');
    assert.deepEqual(exercise(project, 'node', ['keeper.cjs'], env), {
      keeper: realpathSync(installedIn(project, 'build/Release/proctable-keeper')),
      containment: 'kernel',
    });
  });

  it('says what it needs if the compiler fails, and leaves the prebuild in use', () => {
    const project = newProject();
    const { status, output } = compile(project, { CXX: 'false' });
    assert.notEqual(status, 0);
    assert.match(output, /proctable was not compiled\. It takes Python and a C\+\+17 compiler/);
    exercise(project, 'node', ['require.cjs']);
  });

  it('stops with a plain message on an unsupported system, before any build', () => {
    const project = newProject();
    const { status, output } = compile(project, pretending({ platform: 'freebsd' }));
    assert.notEqual(status, 0);
    assert.match(output, UNSUPPORTED);
    assert(!existsSync(installedIn(project, 'build')));
  });
});

it('node-gyp stops on an unsupported system, when a packager calls it directly', () => {
  const args = ['configure', `--nodedir=${nodes['this Node']()}`];
  const env = pretending({ platform: 'freebsd' });
  const { status, output } = attempt(folder, devTool('node-gyp'), args, env);
  assert.notEqual(status, 0);
  assert.match(output, UNSUPPORTED);
});
