// Finds the addon and the keeper where node-gyp and prebuildify put them. node-gyp-build serves only
// at install: its search takes any `.node` file, which in a bundle may be another package's, and it
// knows no musl system but Alpine.
import { accessSync, constants, existsSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { version } from '../../package.json';
import { messageOf, ProcessTableError } from '../core/errors.js';
import { fieldOf, ownValue } from '../core/own.js';
import type { Addon } from './addon.js';
import { findHomes } from './homes.js';
import { platform } from './originals.js';
import { unlessItFails } from './shortage.js';

/** An addon, and the keeper that was built with it. */
interface Build {
  addon: string;
  keeper: string;
}

const PLATFORMS = ['linux', 'darwin', 'win32'];

let loaded: { addon: Addon; keeper: string } | undefined;

/** Loads the addon: a local build if there is one, else this platform's prebuild. */
export function loadAddon(): Addon {
  loaded ??= load();
  return loaded.addon;
}

/** The path of the keeper that was built with the loaded addon. Windows has none. */
export function keeperPath(): string {
  loaded ??= load();
  return loaded.keeper;
}

function load(): { addon: Addon; keeper: string } {
  const libc = platform === 'linux' ? linuxLibc() : undefined;
  const homes = findHomes();
  const tried: string[] = [];
  let fix = homes.fix;
  let cause: unknown;

  for (const folder of homes.folders) {
    for (const { addon, keeper } of buildsIn(folder, libc)) {
      try {
        if (existsSync(addon)) return { addon: requireOurs(addon), keeper: runnable(keeper) };
        tried.push(`${addon}: not found`);
      } catch (error) {
        // A prebuild must not stand in for a broken local build, which may be of other sources.
        tried.push(`${addon}: ${messageOf(error)}`);
        fix = fixForRefusal(error, keeper) ?? fix;
        cause ??= error;
        break;
      }
    }
  }

  const system = `${platform}-${process.arch}${libc ? ` (${libc})` : ''}`;
  const lines = [
    `proctable cannot load its native addon on ${system}. It tried:`,
    ...tried.map((line) => `  ${line}`),
    PLATFORMS.includes(platform) ? fix : 'Only Linux, macOS and Windows are supported.',
  ];
  throw new ProcessTableError(lines.join('\n'), { code: 'ERR_DLOPEN_FAILED', cause });
}

/** The addon, the keeper and this code share layouts that any release may change. */
function requireOurs(file: string): Addon {
  const addon: Addon & { version?: string } = createRequire(file)(file);
  const found = ownValue(addon, 'version');
  if (found === version) return addon;
  const which = found ? `proctable ${found}` : 'another version of proctable';
  throw new Error(`it was built for ${which}, and this is ${version}`);
}

/** What to do if the addon is sound, and something forbids loading it. */
function fixForRefusal(cause: unknown, keeper: string): string | undefined {
  const [code, name] = ['code', 'name'].map((key) => fieldOf(Object(cause), key));
  if (name === 'NotCapable') return 'Run Deno with --allow-ffi and --allow-read.';
  if (code === 'ERR_DLOPEN_DISABLED' || code === 'ERR_ACCESS_DENIED') {
    return 'Run Node without --no-addons, and with --allow-addons under its permission model.';
  }
  if (!isOnNoexecMount(keeper)) return undefined;
  return (
    `${dirname(keeper)} is on a file system that is mounted noexec, where no native code may run. ` +
    "Mount it with exec, or copy proctable's `prebuilds` folder into a folder on another file " +
    'system, and set PROCTABLE_PREBUILD to the absolute path of that folder.'
  );
}

/** There the system refuses to run a program, although its mode lets everyone. */
function isOnNoexecMount(program: string): boolean {
  const mayRun = () => {
    accessSync(program, constants.X_OK);
    return true;
  };
  const mode = unlessItFails(() => statSync(program).mode) ?? 0;
  return (mode & 0o111) === 0o111 && !unlessItFails(mayRun);
}

/**
 * Electron reads a packaged app's files out of an archive, app.asar, from which the system cannot
 * start a program. Packagers put the files that must be real in app.asar.unpacked.
 */
function runnable(program: string): string {
  if (!ownValue(process.versions, 'electron')) return program;
  return program.replace(/\.asar(?=[\\/])/, '.asar.unpacked');
}

function buildsIn(folder: string, libc: string | undefined): Build[] {
  const local = ['Release', 'Debug'].map((configuration) => ({
    addon: join(folder, 'build', configuration, 'proctable.node'),
    keeper: join(folder, 'build', configuration, 'proctable-keeper'),
  }));
  const prebuilds = join(folder, 'prebuilds', `${platform}-${process.arch}`);
  const prebuilt = {
    addon: join(prebuilds, libc ? `proctable.${libc}.node` : 'proctable.node'),
    keeper: join(prebuilds, libc === 'musl' ? 'proctable-keeper.musl' : 'proctable-keeper'),
  };
  return [...local, prebuilt];
}

function linuxLibc(): 'glibc' | 'musl' {
  const loader = `/lib/ld-musl-${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}.so.1`;
  if (!unlessItFails(() => existsSync(loader))) return 'glibc';
  // A glibc system may have musl installed too: what counts is which of them runs this process.
  const maps = unlessItFails(() => readFileSync('/proc/self/maps', 'latin1'));
  return maps !== undefined && /\/libc(\.so\.6|-2\.\d+\.so)$/m.test(maps) ? 'glibc' : 'musl';
}
