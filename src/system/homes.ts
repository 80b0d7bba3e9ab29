// Where the addon may be. Native code comes only from places that the program's author chose, so no
// path here may depend on the working folder, on the arguments, or on the machine that made a
// bundle. That rules out `__dirname`, which a bundler may replace with its value at build time.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ownValue } from '../core/own.js';
import { unlessItFails } from './shortage.js';

/** The folders that may hold `build` or `prebuilds`, best first, and what to do if none serves. */
export interface Homes {
  folders: string[];
  fix: string;
}

export function findHomes(): Homes {
  const { folders, fix } = authorsHomes();
  // PROCTABLE_PREBUILD is tried last, because Bun fills the environment from the working folder's
  // `.env`.
  const named = unlessItFails(() => ownValue(process.env, 'PROCTABLE_PREBUILD'));
  if (!named) return { folders, fix };
  if (isAbsolute(named)) return { folders: [...new Set([...folders, named])], fix };
  const ignored = `PROCTABLE_PREBUILD was ignored: "${named}" is not an absolute path.`;
  return { folders, fix: `${ignored}\n${fix}` };
}

function authorsHomes(): Homes {
  // A bundler wraps this code in a `module` of its own making, with no file name or a relative one.
  const installed = packageOf(typeof module === 'object' ? ownValue(module, 'filename') : null);
  if (installed) {
    const fix =
      `Reinstall proctable, or build it with \`npm run compile --prefix "${installed}"\`, ` +
      'which needs Python and a C++17 compiler.';
    return { folders: [installed], fix };
  }

  const folders = [...(isSingleExecutable() ? [] : bundleFolders()), folderOf(process.execPath)];
  const fix =
    'proctable seems to be bundled. Import the file that `proctable embed` writes, or mark ' +
    'proctable as external, or copy its `prebuilds` folder to where the bundle is.';
  return { folders: [...new Set(folders.flatMap((folder) => folder ?? []))], fix };
}

/**
 * In a single executable the stack cannot be trusted: it names the script by its path on the build
 * machine.
 */
function isSingleExecutable(): boolean {
  if (typeof __filename === 'string' && __filename === process.execPath) return true;
  return unlessItFails(() => process.getBuiltinModule('node:sea').isSea()) === true;
}

/** The folders of the file that holds this code, and of the program's main script. */
function bundleFolders(): (string | undefined)[] {
  const bun = ownValue(globalThis as { Bun?: { main: string } }, 'Bun');
  const running = unlessItFails(runningFile);
  return [
    // Bun's main script comes first, because Bun's stack may name a source map's file and not the
    // bundle.
    folderOf(bun?.main),
    // A test runner may wrap the installed file as a bundler would.
    packageOf(running) ?? folderOf(running),
    tracedPackage(folderOf(running)),
    folderOf(ownValue(process, 'mainModule')?.filename),
  ];
}

/**
 * Turbopack, which builds Next.js, deploys the prebuilds where they were in the project, and names
 * this file by its path from there. That project is one of the folders above the bundle.
 */
function tracedPackage(folder: string | undefined): string | undefined {
  const [, inProject] =
    /^\/ROOT\/(.+)/.exec(typeof __filename === 'string' ? __filename : '') ?? [];
  if (!folder || !inProject) return undefined;
  const home = join(folder, inProject, '..', '..');
  if (existsSync(home)) return home;
  return dirname(folder) === folder ? undefined : tracedPackage(dirname(folder));
}

/** The folder of a file that exists and is named absolutely, behind any link. */
function folderOf(file: string | undefined): string | undefined {
  if (!file || !isAbsolute(file)) return undefined;
  return unlessItFails(() => dirname(realpathSync(file)));
}

/** The folder of proctable's package, if the file is in its `dist` or in a folder of its `src`. */
function packageOf(file: string | null | undefined): string | undefined {
  if (!file || !isAbsolute(file)) return undefined;
  const above = dirname(dirname(file));
  return [above, dirname(above)].find(isThisPackage);
}

function isThisPackage(folder: string): boolean {
  const name = () =>
    ownValue(JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')), 'name');
  return unlessItFails(name) === 'proctable';
}

/** The file that this code is in. Only the stack says so in every kind of bundle. */
function runningFile(): string {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.prepareStackTrace = (_, frames) => frames[0]?.getFileName();
    Error.stackTraceLimit = 1;
    const file = String(new Error().stack);
    return file.startsWith('file:') ? fileURLToPath(file) : file;
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}
