// npm run test:windows [-- backend | api | FILE.test.mjs ...] [suite [FILTER...]]
// Runs under Wine the Windows back end's own tests, then test/windows/ against the packed package,
// then the suite. Whatever follows `suite` goes to vitest.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { bundleOneFile } from '../../test/windows/bundle.mjs';
import { ensurePortable } from '../prebuild/build.mjs';
import { root } from '../prebuild/stamp.mjs';
import { targetNamed } from '../targets.mjs';
import { ensureConda, ensureZig } from '../toolchain.mjs';
import { stageSuite } from './windows-suite.mjs';
import { isolated, makePrefix } from './wine.mjs';

const target = targetNamed('win32-x64');

function run(command, args) {
  return execFileSync(command, args, { cwd: root, encoding: 'utf8', stdio: ['ignore', 'pipe', 2] });
}

function filesIn(folder, suffix) {
  const names = fs.readdirSync(join(root, folder)).filter((name) => name.endsWith(suffix));
  return names.sort().map((name) => join(folder, name));
}

/** Whether the summary of `node --test`, or of the native harness, tells of success. */
function tapPassed(text) {
  const count = (name) => Number(new RegExp(`^# ${name} (\\d+)`, 'm').exec(text)?.[1]);
  return count('pass') > 0 && count('fail') === 0 && !count('cancelled');
}

/** Builds test/native/win32/, and returns the run of it. */
async function stageBackend(stage) {
  const program = join(stage, 'backend-test.exe');
  run(await ensureZig(), [
    ...['c++', '-target', target.triple, '-std=c++17', '-Os', '-s', '-Inative'],
    ...['-Wall', '-Wextra', '-Wshadow', '-Werror', '-o', program, '-lntdll'],
    ...filesIn('native/win32', '.cc').filter((file) => basename(file) !== 'ntdll.cc'),
    ...filesIn('test/native/win32', '.cc'),
  ]);
  return { name: 'backend', command: [program], passed: tapPassed };
}

/** Builds the package for Windows, and returns the path of a Node that can load it. */
async function build() {
  await ensurePortable(target);
  run(process.execPath, ['scripts/build-js.mjs']);
  // Node 24 runs out of memory at start under Wine 8.
  return join(await ensureConda('node-win64', ['nodejs=22'], { platform: 'win-64' }), 'node.exe');
}

/** Installs the packed package beside a copy of the tests, and returns the run of them. */
async function stageApi(stage, node, files) {
  // Without scripts, as `prepack` would spend minutes on a prebuild for Linux.
  run('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', stage]);
  const tarball = fs.readdirSync(stage).find((name) => name.endsWith('.tgz'));

  const modules = join(stage, 'node_modules');
  fs.mkdirSync(modules);
  run('tar', ['-xzf', join(stage, tarball), '-C', modules]);
  fs.renameSync(join(modules, 'package'), join(modules, 'proctable'));
  const tests = join(stage, 'test/windows');
  fs.cpSync(join(root, 'test/windows'), tests, { recursive: true });
  bundleOneFile(tests, join(tests, 'one-file.js'));
  for (const [name, subsystem] of Object.entries({ program: 'console', windowed: 'windows' })) {
    run(await ensureZig(), [
      ...['cc', '-target', target.triple, '-Os', '-s', `-Wl,--subsystem,${subsystem}`],
      ...['test/windows/fixtures/program.c', '-o', join(tests, `fixtures/${name}.exe`)],
    ]);
  }
  const command = [node, '--test', '--test-reporter=tap', '--test-concurrency=1', ...files];
  return { name: 'api', command, passed: tapPassed };
}

/** What the command line asks for. `filters` is undefined if it leaves out the suite. */
function readRequest(words) {
  const suiteAt = words.indexOf('suite');
  const parts = suiteAt < 0 ? words : words.slice(0, suiteAt);
  const files = parts.flatMap((name) => {
    if (name === 'api') return filesIn('test/windows', '.test.mjs');
    return name === 'backend' ? [] : [join('test/windows', basename(name))];
  });
  const filters = suiteAt < 0 ? undefined : words.slice(suiteAt + 1);
  return { hasBackend: parts.includes('backend'), files, filters };
}

const stage = fs.mkdtempSync(join(tmpdir(), 'proctable-windows-'));
try {
  const words = process.argv.length > 2 ? process.argv.slice(2) : ['backend', 'api', 'suite'];
  const { hasBackend, files, filters } = readRequest(words);
  const prefix = await makePrefix(stage);
  const node = files.length > 0 || filters ? await build() : undefined;
  const runs = [
    ...(hasBackend ? [await stageBackend(stage)] : []),
    ...(files.length > 0 ? [await stageApi(stage, node, files)] : []),
    ...(filters ? [await stageSuite(stage, prefix, node, filters)] : []),
  ];
  for (const { name, command, passed, ...options } of runs) {
    const { ok, text } = isolated(stage, prefix, 'wine "$@"', { args: command, ...options });
    console.log(text);
    // Under Wine a crash can exit with 0, so the summary has to agree.
    if (ok && passed(text)) continue;
    console.error(`The ${name} tests failed under Wine.`);
    process.exitCode = 1;
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  fs.rmSync(stage, { recursive: true, force: true });
}
