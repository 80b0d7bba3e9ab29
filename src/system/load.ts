// Finds the addon and the keeper where node-gyp and prebuildify put them. node-gyp-build serves only
// at install: its search takes any `.node` file, which in a bundle may be another package's, and it
// knows no musl system but Alpine.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { messageOf, ProcessTableError } from '../core/errors.js';
import type { Addon } from './addon.js';
import { throwIfShortage } from './shortage.js';

/** An addon, and the keeper that was built with it. */
interface Build {
  addon: string;
  keeper: string;
}

/** The folder that holds `build` or `prebuilds`, and what to do when neither serves. */
interface Home {
  folder: string;
  fix: string;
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
  const libc = process.platform === 'linux' ? linuxLibc() : undefined;
  const home = findHome();
  const tried: string[] = [];
  let cause: unknown;

  for (const { addon, keeper } of buildsIn(home.folder, libc)) {
    try {
      if (existsSync(addon)) return { addon: createRequire(addon)(addon), keeper };
      tried.push(`${addon}: not found`);
    } catch (error) {
      // A prebuild must not stand in for a broken local build, which may be of other sources.
      tried.push(`${addon}: ${messageOf(error)}`);
      cause = error;
      break;
    }
  }

  const system = `${process.platform}-${process.arch}${libc ? ` (${libc})` : ''}`;
  const lines = [
    `proctable cannot load its native addon on ${system}. It tried:`,
    ...tried.map((line) => `  ${line}`),
    fixFor(home, cause),
  ];
  throw new ProcessTableError(lines.join('\n'), { code: 'ERR_DLOPEN_FAILED', cause });
}

function fixFor(home: Home, cause: unknown): string {
  if (!PLATFORMS.includes(process.platform)) return 'Only Linux, macOS and Windows are supported.';
  const { code, name } = Object(cause) as { code?: string; name?: string };
  if (name === 'NotCapable') return 'Run Deno with --allow-ffi and --allow-read.';
  if (code === 'ERR_DLOPEN_DISABLED' || code === 'ERR_ACCESS_DENIED') {
    return 'Run Node without --no-addons, and with --allow-addons under its permission model.';
  }
  return home.fix;
}

function buildsIn(folder: string, libc: string | undefined): Build[] {
  const local = ['Release', 'Debug'].map((configuration) => ({
    addon: join(folder, 'build', configuration, 'proctable.node'),
    keeper: join(folder, 'build', configuration, 'proctable-keeper'),
  }));
  const prebuilds = join(folder, 'prebuilds', `${process.platform}-${process.arch}`);
  const prebuilt = {
    addon: join(prebuilds, libc ? `proctable.${libc}.node` : 'proctable.node'),
    keeper: join(prebuilds, libc === 'musl' ? 'proctable-keeper.musl' : 'proctable-keeper'),
  };
  return [...local, prebuilt];
}

function findHome(): Home {
  const named = attempt(() => process.env.PROCTABLE_PREBUILD);
  if (named) {
    const fix = "Set PROCTABLE_PREBUILD to a folder that holds proctable's `prebuilds` folder.";
    return { folder: resolve(named), fix };
  }

  // An ES module bundle has no __dirname unless it defines one.
  const here =
    typeof __dirname === 'string' ? __dirname : dirname(process.argv[1] ?? process.execPath);
  const folder = [dirname(here), dirname(dirname(here))].find(isThisPackage);
  if (folder) {
    const fix =
      'Reinstall proctable, or build it with `npm rebuild proctable --ignore-scripts=false`, ' +
      'which needs Python and a C++17 compiler.';
    return { folder, fix };
  }
  const fix =
    'proctable seems to be bundled. Mark it as external, or copy its `prebuilds` folder ' +
    'to where the bundle is.';
  return { folder: resolve(here), fix };
}

function isThisPackage(folder: string): boolean {
  const manifest = () => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return attempt(manifest)?.name === 'proctable';
}

function linuxLibc(): 'glibc' | 'musl' {
  const loader = `/lib/ld-musl-${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}.so.1`;
  if (!attempt(() => existsSync(loader))) return 'glibc';
  // A glibc system may have musl installed too: what counts is which of them runs this process.
  const maps = attempt(() => readFileSync('/proc/self/maps', 'latin1'));
  return maps !== undefined && /\/libc(\.so\.6|-2\.\d+\.so)$/m.test(maps) ? 'glibc' : 'musl';
}

/** These reads only steer the search. Only a shortage ends it, as that would steer it wrong. */
function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (cause) {
    throwIfShortage(cause);
    return undefined;
  }
}
