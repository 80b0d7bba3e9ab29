// Loads the addon from the first place that has one, or says what was wrong with each.
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname, toNamespacedPath } from 'node:path';
import { version } from '../../package.json';
import { messageOf, ProcessTableError } from '../core/errors.js';
import type { Addon } from './addon.js';
import { type Build, hostTarget, localBuildsIn, prebuildIn } from './builds.js';
import { allEmbedded } from './embedded.js';
import { findHomes } from './homes.js';
import { platform } from './originals.js';
import { throwIfShortage, unlessItFails } from './shortage.js';

interface Loaded {
  addon: Addon;
  keeper: string;
  /**
   * Puts embedded binaries back on disk, as their cache may be emptied at any time. Undefined for
   * others.
   */
  unpack: (() => Build) | undefined;
}

// Android is a Linux, with no prebuild.
const PLATFORMS = ['linux', 'android', 'darwin', 'win32'];

let loaded: Loaded | undefined;

/** Loads the addon: an embedded one, else a local build, else this platform's prebuild. */
export function loadAddon(): Addon {
  loaded ??= load();
  return loaded.addon;
}

/** The path of the keeper that was built with the loaded addon, or on Windows of the helper. */
export function keeperPath(): string {
  loaded ??= load();
  return loaded.keeper;
}

/**
 * Like `keeperPath`, but first restores an embedded keeper that has gone from disk. Throws if it
 * cannot.
 */
export function readyKeeper(): string {
  loaded ??= load();
  if (loaded.unpack) loaded.keeper = loaded.unpack().keeper;
  return loaded.keeper;
}

function load(): Loaded {
  const target = hostTarget();
  const tried: string[] = [];
  let fix: string | undefined;
  let cause: unknown;

  const refuse = (what: string, error: unknown, keeper?: string): void => {
    tried.push(`${what}: ${messageOf(error)}`);
    fix = fixForRefusal(error, keeper) ?? fix;
    cause ??= error;
  };

  for (const embedded of allEmbedded()) {
    try {
      checkVersion(embedded.version);
      const unpack = (): Build => embedded.unpack(target);
      const { addon, keeper } = unpack();
      return { addon: open(addon), keeper, unpack };
    } catch (error) {
      throwIfShortage(error);
      refuse('the file from `proctable embed`', error);
    }
  }

  const homes = findHomes();
  for (const home of homes.folders) {
    for (const { addon, keeper } of [...localBuildsIn(home), prebuildIn(home, target)]) {
      try {
        if (existsSync(addon)) {
          return { addon: open(addon), keeper: runnable(keeper), unpack: undefined };
        }
        tried.push(`${addon}: not found`);
      } catch (error) {
        // A prebuild must not stand in for a broken local build, which may be of other sources.
        refuse(addon, error, keeper);
        break;
      }
    }
  }

  if (!PLATFORMS.includes(platform)) fix = 'Only Linux, macOS and Windows are supported.';
  // With an embedded file, its own error in `tried` already says what to do.
  if (allEmbedded().length === 0) fix ??= homes.fix;
  const lines = [
    `proctable cannot load its native addon on ${target}. It tried:`,
    ...tried.map((line) => `  ${line.replaceAll('\n', '\n    ')}`),
    ...(fix ? [fix] : []),
  ];
  throw new ProcessTableError(lines.join('\n'), { code: 'ERR_DLOPEN_FAILED', cause });
}

/** The addon, the keeper and this code share layouts that any release may change. */
function checkVersion(found: string | undefined): void {
  if (found === version) return;
  const which = found ? `proctable ${found}` : 'another version of proctable';
  throw new Error(`it was built for ${which}, and this is ${version}`);
}

function open(file: string): Addon {
  const holder = { exports: {} as Addon & { version?: string } };
  process.dlopen(holder, toNamespacedPath(file));
  checkVersion(holder.exports.version);
  return holder.exports;
}

/** What to do if the addon is sound, and something forbids loading it. */
function fixForRefusal(cause: unknown, keeper: string | undefined): string | undefined {
  const { code, name }: Partial<NodeJS.ErrnoException> = Object(cause);
  if (name === 'NotCapable') return 'Run Deno with --allow-ffi and --allow-read.';
  if (code === 'ERR_DLOPEN_DISABLED' || code === 'ERR_ACCESS_DENIED') {
    return 'Run Node without --no-addons, and with --allow-addons under its permission model.';
  }
  if (!keeper || !isOnNoexecMount(keeper)) return undefined;
  return (
    `${dirname(keeper)} is on a file system that is mounted noexec, where no native code may run. ` +
    "Mount it with exec, or copy proctable's `prebuilds` folder into a folder on another file " +
    'system, and set PROCTABLE_PREBUILD to the absolute path of that folder.'
  );
}

/** True if the program's mode lets everyone run it, and the system refuses all the same. */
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
  if (!process.versions.electron) return program;
  return program.replace(/\.asar(?=[\\/])/, '.asar.unpacked');
}
