// The code of a file that `proctable embed` writes. Until the first call it only announces itself.
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { version } from '../../package.json';
import { messageOf } from '../core/errors.js';
import type { Build } from '../system/builds.js';
import { addEmbedded } from '../system/embedded.js';
import { throwIfShortage, unlessItFails } from '../system/shortage.js';
import { fill } from './cache.js';
import type { PackedBuild, Payload } from './payload.js';
import { currentUser, isExposed, listPlaces } from './places.js';

/** What the command passes to the function that this code is wrapped in. */
declare const payload: Payload;

let last: { build: Build; paths: string[]; fingerprint: string } | undefined;

/** Changes if anyone touches a file, or if the program has become a user who cannot run it. */
function fingerprintOf(paths: readonly string[]): string {
  const states = paths.map((path) => unlessItFails(() => lstatSync(path)));
  return [currentUser(), ...states.map((it) => it && [it.dev, it.ino, it.size, it.ctimeMs])].join();
}

/** Returns the folder that holds the build. */
function place({ id, files }: PackedBuild): string {
  const name = ['proctable', currentUser() ?? [], id].flat().join('-');
  const failures = new Map<string, string>();
  const places = listPlaces();
  for (const mayBeExposed of [false, true]) {
    for (const path of places.filter((it) => !failures.has(it))) {
      try {
        if (isExposed(path) && !mayBeExposed) continue;
        fill(join(path, name), files);
        return join(path, name);
      } catch (error) {
        throwIfShortage(error);
        failures.set(path, messageOf(error));
      }
    }
  }
  const variable = process.platform === 'win32' ? 'TEMP' : 'XDG_CACHE_HOME';
  const lines = [
    `no folder can hold its binaries. Set ${variable} to one of yours in which programs may run.`,
    ...[...failures].map(([path, reason]) => `${path}: ${reason}`),
  ];
  throw new Error(lines.join('\n'));
}

function unpack(target: string): Build {
  if (last && last.fingerprint === fingerprintOf(last.paths)) return last.build;
  const packed = payload[target];
  if (!packed) {
    const held = Object.keys(payload).join(', ');
    throw new Error(`it holds only ${held}. Make it again with --target ${target}.`);
  }
  const folder = place(packed);
  const paths = packed.files.map(({ name }) => join(folder, name));
  const [addon = '', keeper = ''] = paths;
  last = { build: { addon, keeper }, paths, fingerprint: fingerprintOf(paths) };
  return last.build;
}

addEmbedded({ version, unpack });
