// npm run test:darwin [-- STEP...]
// Gets as close to a Mac as Linux can: runs the macOS back end on a fake kernel, compiles it against
// the real headers, and inspects its prebuilds.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { ensurePortable } from '../prebuild/build.mjs';
import { filesOf, root, version } from '../prebuild/stamp.mjs';
import { targets } from '../targets.mjs';
import { ensureApt, ensureZig } from '../toolchain.mjs';

const TESTS = 'test/native/darwin';
const MAC_FIXTURES = [
  'test/cli/support/pty.c',
  'test/find/fixtures/ender.c',
  'test/find/fixtures/holder.c',
  'test/fixtures/actor.c',
  'test/hosts/sigwaiter.c',
  'test/owned/fixtures/terminal.c',
];
const macs = targets.filter(({ platform }) => platform === 'darwin');
const out = mkdtempSync(join(tmpdir(), 'proctable-darwin-'));

const run = (command, args) => execFileSync(command, args, { cwd: root, stdio: 'inherit' });
const sourcesIn = (folder, ending = '.cc') =>
  readdirSync(join(root, folder))
    .filter((file) => file.endsWith(ending))
    .map((file) => join(root, folder, file));

const backEnd = sourcesIn('native/darwin');
const strict = ['-std=c++17', '-Inative', '-Wall', '-Wextra', '-Wshadow', '-Werror'];
const sanitize = (list) => [
  '-gline-tables-only',
  `-fsanitize=${list}`,
  '-fno-sanitize-recover=all',
];

/** One source that includes `files`, as reading the standard headers once is most of a build. */
function unite(name, files) {
  const path = join(out, `${name}.cc`);
  writeFileSync(path, files.map((file) => `#include "${file}"\n`).join(''));
  return path;
}

function linkWithFake(output, files, flags) {
  run('clang++', [
    ...[...strict, '-isystem', `${TESTS}/sdk`, '-pthread', ...flags],
    ...['kill', 'getsid', 'dlsym', 'bind', 'geteuid'].map((name) => `-D${name}=fake_${name}`),
    ...[unite('back-end', backEnd), ...files, '-o', output],
  ]);
}

const inTests = (...names) => names.map((name) => join(root, TESTS, name));

function runTests(sanitizers, tests) {
  const files = [...inTests('fake_xnu.cc'), unite('tests', [...inTests('main.cc'), ...tests])];
  linkWithFake(join(out, 'tests'), files, sanitize(sanitizers));
  // Older sanitizer runtimes crash at random under the address space layouts of newer kernels.
  run('setarch', ['-R', join(out, 'tests')]);
}

/** The values of a field in llvm-objdump's listing of load commands. */
const numbersAfter = (field, listing) =>
  [...listing.matchAll(new RegExp(`^ +${field} (\\d+)$`, 'gm'))].map(([, value]) => Number(value));

const steps = {
  memory: () => runTests('address,undefined', sourcesIn(TESTS, '_test.cc')),

  threads: () => runTests('thread', inTests('exit_queue_test.cc')),

  fuzz() {
    const fuzzer = join(out, 'fuzzer');
    const files = ['native/darwin/parse.cc', 'test/native/fuzz/procargs.cc'];
    run('clang++', [...strict, ...sanitize('fuzzer,address,undefined'), ...files, '-o', fuzzer]);
    const options = ['-seed=1', '-runs=200000', '-verbosity=0', `-artifact_prefix=${tmpdir()}/`];
    run('setarch', ['-R', fuzzer, ...options]);
  },

  api() {
    mkdirSync(join(out, 'build/Release'), { recursive: true });
    // Not united: these files are written to be compiled apart, and their private names may clash.
    const glue = [
      join(root, 'native/addon.cc'),
      ...['native/glue', 'native/posix'].flatMap((folder) => sourcesIn(folder)),
    ];
    linkWithFake(
      join(out, 'build/Release/proctable.node'),
      [...glue, unite('machine', inTests('fake_xnu.cc', 'world.cc'))],
      [
        ...['-shared', '-fPIC', '-DNAPI_VERSION=8', '-DNAPI_CPP_EXCEPTIONS'],
        `-DPROCTABLE_VERSION=${version}`,
        ...['-isystem', 'node_modules/node-addon-api'],
        ...['-isystem', 'node_modules/node-api-headers/include'],
      ],
    );
    for (const entry of ['node_modules', 'package.json']) {
      symlinkSync(join(root, entry), join(out, entry));
    }
    const bundle = join(out, 'dist/index.js');
    buildSync({
      entryPoints: [join(root, 'src/index.ts')],
      outfile: bundle,
      bundle: true,
      packages: 'external',
      platform: 'node',
      target: 'node20',
      define: { 'process.platform': '"darwin"' },
    });
    const command = [process.execPath, ...inTests('api.test.mjs'), bundle];
    for (const settings of [[], ['FAKE_XNU_SANDBOX=1']]) run('env', [...settings, ...command]);
  },

  async headers() {
    const zig = await ensureZig();
    const files = ['-c', unite('back-end', backEnd), '-o', join(out, 'back-end.o')];
    for (const { triple } of macs) run(zig, ['c++', '-target', triple, ...strict, ...files]);
  },

  // A Mac builds these during the suite, and no other run compiles them without Linux's headers.
  async fixtures() {
    const zig = await ensureZig();
    const flags = ['-Wall', '-Wextra', '-Werror', '-o', join(out, 'fixture')];
    for (const source of MAC_FIXTURES)
      run(zig, ['cc', '-target', macs[0].triple, ...flags, source]);
  },

  // Node-API is looked up at load time, and the flag for that lets a misspelt name link as well.
  async symbols() {
    for (const target of macs) {
      await ensurePortable(target);
      for (const file of filesOf(target)) {
        const args = ['--macho', '--bind', '--lazy-bind', join(root, file)];
        const listing = execFileSync('llvm-objdump', args, { encoding: 'utf8' });
        const binds = [...listing.matchAll(/^__\w+ .* (\S+) +(\S+)(?: \(weak_import\))?$/gm)];
        const strays = binds
          .filter(
            ([, library, name]) => library !== 'libSystem' && !/^_(napi|node_api)_/.test(name),
          )
          .map(([line]) => line);
        const names = binds.map(([, , name]) => name);
        assert.deepEqual(strays, [], `${file} imports from outside libSystem`);
        assert(names.includes('_proc_pidinfo'), `${file} lacks the macOS back end`);
        assert(!names.includes('_proc_signal_with_audittoken'), `${file} needs macOS 14.2`);
      }
    }
  },

  // Signing adds a load command, and codesign writes it over whatever follows the others.
  async signing() {
    const SIGNATURE_COMMAND_BYTES = 16;
    const HEADER_BYTES = 32;
    for (const target of macs) {
      await ensurePortable(target);
      for (const file of filesOf(target)) {
        const args = ['--macho', '--private-headers', join(root, file)];
        const listing = execFileSync('llvm-objdump', args, { encoding: 'utf8' });
        const commands = numbersAfter('cmdsize', listing).reduce((sum, size) => sum + size);
        const firstSection = Math.min(...numbersAfter('offset', listing).filter(Boolean));
        const room = firstSection - HEADER_BYTES - commands;
        assert(room >= SIGNATURE_COMMAND_BYTES, `${file} has ${room} bytes for a signature`);
      }
    }
  },
};

try {
  await ensureApt(['clang', 'libclang-rt-dev', 'llvm']);
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(steps)) {
    assert(Object.hasOwn(steps, name), `The steps are ${Object.keys(steps).join(', ')}.`);
    console.log(`darwin: ${name}`);
    await steps[name]();
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  rmSync(out, { recursive: true, force: true });
}
