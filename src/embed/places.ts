// Where embedded binaries may be written. They are run by path, so whoever can rename a folder on
// that path could swap them between the check and the load.
import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { ownValue } from '../core/own.js';
import { unlessItFails } from '../system/shortage.js';

// In a user namespace, this is the owner of whatever belongs to root outside.
const UNMAPPED_UID = 65534;
const STICKY = 0o1000;
const WRITABLE_BY_OTHERS = 0o022;

/** Undefined on Windows, where the user's own folders are private already. */
export const currentUser = (): number | undefined => process.geteuid?.();

const variable = (name: string): string | undefined => ownValue(process.env, name);

const isPath = (text: string | undefined): text is string => !!text && isAbsolute(text);

function cacheFolder(): string | undefined {
  if (process.platform === 'win32') return variable('LOCALAPPDATA');
  const chosen = variable('XDG_CACHE_HOME');
  if (isPath(chosen)) return chosen;
  return join(homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache');
}

/** The folders to try, best first, with no link in their paths. The first may have to be made. */
export function listPlaces(): string[] {
  const cache = unlessItFails(cacheFolder);
  const temporary = [
    variable('XDG_RUNTIME_DIR'),
    unlessItFails(tmpdir),
    ...(process.platform === 'win32' ? [] : ['/tmp', '/var/tmp', '/dev/shm']),
  ];
  const resolved = (path: string): string =>
    path !== cache || existsSync(path)
      ? realpathSync.native(path)
      : join(realpathSync.native(dirname(path)), basename(path));
  const paths = [cache, ...temporary].filter(isPath);
  return [...new Set(paths.flatMap((path) => unlessItFails(() => resolved(path)) ?? []))];
}

/**
 * Whether others might be able to swap what is in the place. That makes it a last resort, and does
 * not rule it out: a container with one user often has no other kind. Throws if a stranger owns it.
 */
export function isExposed(place: string): boolean {
  const user = currentUser();
  if (user === undefined) return false;
  const above = dirname(place) !== place && isExposed(dirname(place));
  // A runtime's permissions may hide the folders above the one that the program was granted.
  const stats = unlessItFails(() => lstatSync(place, { throwIfNoEntry: false }) ?? null);
  if (!stats) return above || stats === undefined;
  const isOurs = stats.uid === user || stats.uid === 0;
  if (!isOurs && stats.uid !== UNMAPPED_UID) throw new Error(`${place} belongs to another user`);
  return above || !isOurs || ((stats.mode & WRITABLE_BY_OTHERS) !== 0 && !(stats.mode & STICKY));
}
