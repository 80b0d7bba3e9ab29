// What a build from source would do on the systems that are not at hand. Node's own common.gypi is
// merged over binding.gyp, so only the settings that come out of gyp count.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { before, describe, it } from 'node:test';
import { ensureConda } from '../../scripts/toolchain.mjs';
import { attempt, devTool, installedIn, newFolder, newProject, run } from './support.mjs';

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
      const { proctable, ...others } = await resolve(node, 'win');
      assert.deepEqual(others, {});
      assert(proctable.sources.includes('native/win32/table.cc'));
      assert.equal(proctable.msvc.ExceptionHandling, '1');
      assert(proctable.msvc.AdditionalOptions.includes('/utf-8'));
      assert(!proctable.defines.includes('_HAS_EXCEPTIONS=0'));
    });
  });
}

describe('on an unsupported system', () => {
  const MESSAGE =
    /proctable cannot be built on freebsd\. Only Linux, macOS and Windows are supported/;
  let env;
  before(() => {
    const pretence = join(newFolder('freebsd'), 'pretend.cjs');
    writeFileSync(pretence, "Object.defineProperty(process, 'platform', { value: 'freebsd' });\n");
    env = { NODE_OPTIONS: `--require ${pretence}` };
  });

  it('the install stops with a plain message, before any build', () => {
    const { status, output } = attempt(folder, 'npm', ['run', 'install'], env);
    assert.notEqual(status, 0);
    assert.match(output, MESSAGE);
    assert.doesNotMatch(output, /gyp (ERR|info)/);
  });

  it('so does node-gyp, when a packager calls it directly', () => {
    const args = ['configure', `--nodedir=${nodes['this Node']()}`];
    const { status, output } = attempt(folder, devTool('node-gyp'), args, env);
    assert.notEqual(status, 0);
    assert.match(output, MESSAGE);
  });
});
