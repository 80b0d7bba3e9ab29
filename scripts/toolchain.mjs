// Fetches the tools that builds and tests need, the first time that they are needed. They live in
// the user's cache folder, so every checkout shares them.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

// Flags and bundled headers change between zig's releases, so no other version will do.
const ZIG_VERSION = '0.15.2';

export const cacheFolder =
  process.env.PROCTABLE_CACHE ??
  join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'proctable');

/** What the command prints, or null if it is missing or fails. */
function probe(command, args) {
  const { status, stdout } = spawnSync(command, args, { encoding: 'utf8' });
  return status === 0 ? stdout.trim() : null;
}

/** Runs an installer, whose chatter is shown only if it fails. */
function install(command, args) {
  const { status, error, stdout, stderr } = spawnSync(command, args, {
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  if (status === 0) return;
  throw new Error(`Failed: ${command} ${args.join(' ')}\n${error?.message ?? stdout + stderr}`);
}

function isAbandoned(lock) {
  try {
    const owner = Number(readFileSync(lock, 'utf8'));
    // An empty lock is one that its owner is still writing.
    if (owner > 0) process.kill(owner, 0);
    return false;
  } catch (error) {
    return error.code === 'ESRCH';
  }
}

async function acquire(lock) {
  for (;;) {
    try {
      return writeFileSync(lock, String(process.pid), { flag: 'wx' });
    } catch (error) {
      if (error.code !== 'EEXIST') throw error;
    }
    if (isAbandoned(lock)) rmSync(lock, { force: true });
    else await delay(250);
  }
}

/**
 * A folder in the cache, which `fill(folder)` creates once for each value of `key`. Scripts that run
 * at the same time wait for one another, and an interrupted fill starts afresh.
 */
export async function ensureCached(name, key, fill) {
  const digest = createHash('sha256').update(JSON.stringify(key)).digest('hex').slice(0, 8);
  const folder = join(cacheFolder, `${name}-${digest}`);
  const stamp = join(folder, '.complete');
  if (existsSync(stamp)) return folder;

  mkdirSync(cacheFolder, { recursive: true });
  await acquire(`${folder}.lock`);
  try {
    if (!existsSync(stamp)) {
      rmSync(folder, { recursive: true, force: true });
      await fill(folder);
      writeFileSync(stamp, '');
    }
  } finally {
    rmSync(`${folder}.lock`, { force: true });
  }
  return folder;
}

/** The folder of an environment that holds conda-forge's `specs`, for `platform` if not this one. */
export async function ensureConda(name, specs, { platform } = {}) {
  return ensureCached(name, [specs, platform], (folder) => {
    const micromamba = process.env.MAMBA_EXE || 'micromamba';
    if (probe(micromamba, ['--version']) === null) {
      throw new Error(
        `Cannot fetch ${specs.join(', ')} from conda-forge: micromamba is not on PATH. ` +
          'Install micromamba, or set MAMBA_EXE to its path.',
      );
    }
    console.error(`Fetching ${specs.join(', ')} from conda-forge into ${folder}`);
    install(micromamba, [
      ...['create', '--yes', '--quiet', '--prefix', folder],
      ...['--override-channels', '--channel', 'conda-forge'],
      ...(platform ? ['--platform', platform] : []),
      ...specs,
    ]);
  });
}

/** The path of zig: the one on PATH if it has the right version, else conda-forge's. */
export async function ensureZig() {
  if (probe('zig', ['version']) === ZIG_VERSION) return probe('sh', ['-c', 'command -v zig']);
  try {
    return join(await ensureConda('zig', [`zig=${ZIG_VERSION}`]), 'bin', 'zig');
  } catch (error) {
    throw new Error(`zig ${ZIG_VERSION} is not on PATH. ${error.message}`);
  }
}

/** A folder with the files of an npm package that needs no other, such as `pnpm@10.18.0`. */
export function ensureUnpacked(name, spec) {
  return ensureCached(name, spec, (folder) => {
    mkdirSync(folder, { recursive: true });
    const unpack = 'tar -xzf "$(npm pack --silent "$1")" --strip-components=1 && rm ./*.tgz';
    install('sh', ['-c', `cd "$0" && ${unpack}`, folder, spec]);
  });
}

/** The path of Bun, as its makers build it: conda-forge's 1.3.11 crashes when any Worker ends. */
export async function ensureBun() {
  return join(await ensureUnpacked('bun', '@oven/bun-linux-x64@1.5.0'), 'bin', 'bun');
}

/** Those of the Debian packages that are not installed. */
export function missingApt(packages) {
  return packages.filter(
    (name) =>
      probe('dpkg-query', ['--show', `--showformat=\${db:Status-Status}`, name]) !== 'installed',
  );
}

/** Installs those of the Debian packages that are missing. That takes root, or sudo. */
export async function ensureApt(packages) {
  const missing = missingApt(packages);
  if (missing.length === 0) return;

  const isRoot = process.getuid?.() === 0;
  if (probe('apt-get', ['--version']) === null) {
    throw new Error(`There is no apt-get to install these Debian packages: ${missing.join(' ')}`);
  }
  if (!isRoot && probe('sudo', ['--non-interactive', 'true']) === null) {
    throw new Error(`Packages are missing. Run: sudo apt-get install ${missing.join(' ')}`);
  }

  const [command, ...apt] = [
    ...(isRoot ? [] : ['sudo']),
    ...['env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '-o', 'DPkg::Lock::Timeout=600'],
  ];
  const fetchMissing = [...apt, 'install', '--yes', '--no-install-recommends', ...missing];
  console.error(`Installing ${missing.join(', ')} with apt-get`);
  try {
    install(command, fetchMissing);
  } catch {
    // A new machine has no package lists, and an old one has stale lists.
    install(command, [...apt, 'update']);
    install(command, fetchMissing);
  }
}
