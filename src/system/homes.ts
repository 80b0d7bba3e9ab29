// Where the addon may be. In an installed package that is plain. Once a bundler has copied this
// code, `__dirname` may be missing, or be a folder of the machine that made the bundle.
import { readFileSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ownValue } from '../core/own.js';
import { unlessItFails } from './shortage.js';

/** The folders that may hold `build` or `prebuilds`, best first, and what to do if none serves. */
export interface Homes {
  folders: string[];
  fix: string;
}

export function findHomes(): Homes {
  const named = unlessItFails(() => ownValue(process.env, 'PROCTABLE_PREBUILD'));
  if (named) {
    const fix = "Set PROCTABLE_PREBUILD to a folder that holds proctable's `prebuilds` folder.";
    return { folders: [resolve(named)], fix };
  }

  const here = typeof __dirname === 'string' ? __dirname : undefined;
  const installed = here && [dirname(here), dirname(dirname(here))].find(isThisPackage);
  // A bundler wraps this code in a `module` of its own making, which has no file name.
  if (installed && typeof module === 'object' && ownValue(module, 'filename')) {
    const fix =
      'Reinstall proctable, or build it with `npm rebuild proctable --ignore-scripts=false`, ' +
      'which needs Python and a C++17 compiler.';
    return { folders: [installed], fix };
  }

  const bundle = unlessItFails(runningFile);
  const folders = [
    bundle ? dirname(bundle) : here,
    programFolder(),
    // `bun build --compile` keeps the bundle inside the executable.
    ownValue(process.versions, 'bun') && dirname(process.execPath),
    installed,
  ];
  const fix =
    'proctable seems to be bundled. Mark it as external, or copy its `prebuilds` folder ' +
    'to where the bundle is.';
  return {
    folders: [...new Set(folders.flatMap((folder) => (folder ? resolve(folder) : [])))],
    fix,
  };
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
    return realpathSync(file.startsWith('file:') ? fileURLToPath(file) : file);
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

/** The folder of the main script, behind any link such as those in node_modules/.bin. */
function programFolder(): string {
  const script = process.argv[1] ?? process.execPath;
  return dirname(unlessItFails(() => realpathSync(script)) ?? script);
}
