// Sets up Wine, and runs programs under it.
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { targetNamed } from '../targets.mjs';
import { ensureApt, ensureCached, ensureZig } from '../toolchain.mjs';

const MISSING_LIBRARY = fileURLToPath(new URL('bcryptprimitives.c', import.meta.url));

const SET_UP = [
  // Node refuses to start on Wine 8's default, Windows 7.
  'wine winecfg -v win10',
  // With this driver a program can make windows where there is no display.
  "wine reg add 'HKCU\\Software\\Wine\\Drivers' /v Graphics /d null /f",
  'wineserver -k',
  'wineserver -w',
].join(' && ');

/**
 * Runs a shell script in a PID namespace of its own, where no bug can reach the machine's processes
 * and nothing outlives the script. The shell is its init, and reaps.
 */
export function isolated(
  stage,
  prefix,
  script,
  { args = [], cwd = stage, env, minutes = 10 } = {},
) {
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
      cwd,
      stdio: ['ignore', output, output],
      timeout: minutes * 60_000,
      killSignal: 'SIGKILL',
      env: {
        ...process.env,
        LC_ALL: 'C.UTF-8', // Wine encodes file names by the locale
        TMPDIR: stage,
        WINEPREFIX: prefix,
        WINEDEBUG: '-all',
        WINEDLLOVERRIDES: 'mscoree,mshtml,winemenubuilder.exe,winedbg.exe=',
        PROCTABLE_TEST_WINE: '1',
        ...env,
      },
    },
  );
  fs.closeSync(output);
  return { ok: status === 0, text: fs.readFileSync(log, 'utf8') + (error?.message ?? '') };
}

/** The suite's bundlers and type checker need it. Those in Go look only in the system's folder. */
async function addMissingLibrary(prefix) {
  const library = join(prefix, 'drive_c/windows/system32/bcryptprimitives.dll');
  if (fs.existsSync(library)) return;
  const flags = ['-target', targetNamed('win32-x64').triple, '-shared', '-Os'];
  execFileSync(await ensureZig(), ['cc', ...flags, MISSING_LIBRARY, '-o', library]);
}

/**
 * A Wine prefix for this run. Wine has one server for each prefix, and two runs must not share one
 * across their namespaces; but most of the drive, which is slow to fill, comes from the cache.
 */
export async function makePrefix(stage) {
  if (spawnSync('wine', ['--version']).status !== 0) await ensureApt(['wine', 'wine64']);
  const { stdout: version } = spawnSync('wine', ['--version'], { encoding: 'utf8' });
  const key = [version, SET_UP, fs.readFileSync(MISSING_LIBRARY, 'utf8')];
  const cached = await ensureCached('wine', key, async (folder) => {
    const { ok, text } = isolated(stage, folder, SET_UP);
    if (!ok) throw new Error(`Cannot set up Wine in a PID namespace:\n${text}`);
    await addMissingLibrary(folder);
  });

  const prefix = join(stage, 'wine');
  fs.mkdirSync(join(prefix, 'dosdevices'), { recursive: true });
  for (const name of ['.update-timestamp', 'system.reg', 'user.reg', 'userdef.reg']) {
    fs.copyFileSync(join(cached, name), join(prefix, name));
  }
  fs.mkdirSync(join(prefix, 'drive_c'));
  for (const name of fs.readdirSync(join(cached, 'drive_c'))) {
    const [from, to] = [cached, prefix].map((folder) => join(folder, 'drive_c', name));
    // The temporary folder is in there, and what a run leaves in it must go with the run.
    if (name === 'users') fs.cpSync(from, to, { recursive: true });
    else fs.symlinkSync(from, to);
  }
  addDrive(prefix, 'c:', '../drive_c');
  addDrive(prefix, 'z:', '/');
  return prefix;
}

/** Wine names a file by the drive whose folder is nearest above it. */
export function addDrive(prefix, drive, folder) {
  fs.symlinkSync(folder, join(prefix, 'dosdevices', drive));
}

/** The name that Windows programs have for a path of this machine. */
export function onDriveZ(path) {
  return `Z:${path.replaceAll('/', '\\')}`;
}
