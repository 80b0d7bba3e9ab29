// npm run test:windows [-- backend | api | FILE.test.mjs ...]
// Runs the Windows back end's own tests, then test/windows/ against the packed package, under Wine.
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { bundleOneFile } from '../../test/windows/bundle.mjs';
import { ensurePortable } from '../prebuild/build.mjs';
import { root } from '../prebuild/stamp.mjs';
import { targetNamed } from '../targets.mjs';
import { ensureApt, ensureCached, ensureConda, ensureZig } from '../toolchain.mjs';

const TIMEOUT_MS = 10 * 60_000;
const target = targetNamed('win32-x64');

function run(command, args) {
  return execFileSync(command, args, { cwd: root, encoding: 'utf8', stdio: ['ignore', 'pipe', 2] });
}

function filesIn(folder, suffix) {
  const names = fs.readdirSync(join(root, folder)).filter((name) => name.endsWith(suffix));
  return names.sort().map((name) => join(folder, name));
}

/**
 * Runs a shell script in a PID namespace of its own, where no bug can reach the machine's processes
 * and nothing outlives the script. The shell is its init, and reaps.
 */
function isolated(stage, prefix, script, args = []) {
  // Node under Wine cannot write to a Unix pipe.
  const log = join(stage, 'log');
  const output = fs.openSync(log, 'w');
  const { status, error } = spawnSync(
    'unshare',
    [
      ...(process.getuid() === 0 ? [] : ['--user', '--map-root-user']),
      ...['--pid', '--fork', '--mount-proc', '--kill-child'],
      ...['sh', '-c', `${script}; exit $?`, 'sh', ...args],
    ],
    {
      cwd: stage,
      stdio: ['ignore', output, output],
      timeout: TIMEOUT_MS,
      killSignal: 'SIGKILL',
      env: {
        ...process.env,
        LC_ALL: 'C.UTF-8', // Wine encodes file names by the locale
        TMPDIR: stage,
        WINEPREFIX: prefix,
        WINEDEBUG: '-all',
        WINEDLLOVERRIDES: 'mscoree,mshtml,winemenubuilder.exe,winedbg.exe=',
        PROCTABLE_TEST_WINE: '1',
      },
    },
  );
  fs.closeSync(output);
  return { ok: status === 0, text: fs.readFileSync(log, 'utf8') + (error?.message ?? '') };
}

/**
 * A Wine prefix for this run. Wine has one server for each prefix, and two runs must not share one
 * across their namespaces; but the drive, which is slow to fill, comes from the cache.
 */
async function makePrefix(stage) {
  if (spawnSync('wine', ['--version']).status !== 0) await ensureApt(['wine', 'wine64']);
  const { stdout: version } = spawnSync('wine', ['--version'], { encoding: 'utf8' });
  const cached = await ensureCached('wine', version, (folder) => {
    // Node refuses to start on Wine 8's default, Windows 7.
    const script = 'wine winecfg -v win10 && wineserver -k && wineserver -w';
    const { ok, text } = isolated(stage, folder, script);
    if (!ok) throw new Error(`Cannot set up Wine in a PID namespace:\n${text}`);
  });

  const prefix = join(stage, 'wine');
  fs.mkdirSync(join(prefix, 'dosdevices'), { recursive: true });
  for (const name of ['.update-timestamp', 'system.reg', 'user.reg', 'userdef.reg']) {
    fs.copyFileSync(join(cached, name), join(prefix, name));
  }
  fs.symlinkSync(join(cached, 'drive_c'), join(prefix, 'drive_c'));
  fs.symlinkSync('../drive_c', join(prefix, 'dosdevices', 'c:'));
  fs.symlinkSync('/', join(prefix, 'dosdevices', 'z:'));
  return prefix;
}

/** Builds test/native/win32/, and returns the command that runs it. */
async function stageBackend(stage) {
  const program = join(stage, 'backend-test.exe');
  run(await ensureZig(), [
    ...['c++', '-target', target.triple, '-std=c++17', '-Os', '-s', '-Inative'],
    ...['-Wall', '-Wextra', '-Wshadow', '-Werror', '-o', program, '-lntdll'],
    ...filesIn('native/win32', '.cc').filter((file) => basename(file) !== 'ntdll.cc'),
    ...filesIn('test/native/win32', '.cc'),
  ]);
  return [program];
}

/** Installs the packed package beside a copy of the tests, and returns the command that runs them. */
async function stageApi(stage, files) {
  // Node 24 runs out of memory at start under Wine 8.
  const node = await ensureConda('node-win64', ['nodejs=22'], { platform: 'win-64' });
  await ensurePortable(target);
  run(process.execPath, ['scripts/build-js.mjs']);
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
  return [
    join(node, 'node.exe'),
    '--test',
    '--test-reporter=tap',
    '--test-concurrency=1',
    ...files,
  ];
}

/** Under Wine a crash can exit with 0, so the summary has to agree. */
function passed({ ok, text }) {
  const count = (name) => Number(new RegExp(`^# ${name} (\\d+)`, 'm').exec(text)?.[1]);
  return ok && count('pass') > 0 && count('fail') === 0 && !count('cancelled');
}

const stage = fs.mkdtempSync(join(tmpdir(), 'proctable-windows-'));
try {
  const asked = process.argv.length > 2 ? process.argv.slice(2) : ['backend', 'api'];
  const files = asked.flatMap((name) => {
    if (name === 'api') return filesIn('test/windows', '.test.mjs');
    return name === 'backend' ? [] : [join('test/windows', basename(name))];
  });
  const prefix = await makePrefix(stage);
  const commands = [
    ...(asked.includes('backend') ? [await stageBackend(stage)] : []),
    ...(files.length > 0 ? [await stageApi(stage, files)] : []),
  ];
  for (const command of commands) {
    const result = isolated(stage, prefix, 'wine "$@"', command);
    console.log(result.text);
    if (passed(result)) continue;
    console.error(`The tests run by ${basename(command[0])} failed under Wine.`);
    process.exitCode = 1;
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  fs.rmSync(stage, { recursive: true, force: true });
}
