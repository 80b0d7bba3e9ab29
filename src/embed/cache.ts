// Keeps one build in a private folder. Any number of programs may be doing so at the same moment,
// and any of them may be killed halfway, so a file gets its name only once it is whole.
import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { builtin } from '../core/builtins.js';
import { unlessItFails } from '../system/shortage.js';
import { hashOf, type PackedFile } from './payload.js';
import { currentUser } from './places.js';

const PRIVATE = 0o700;

/** Makes the folder hold exactly these files. Throws if it is not ours, or no program runs there. */
export function fill(folder: string, files: readonly PackedFile[]): void {
  const isPlaceNew = makeFolder(dirname(folder));
  try {
    makeFolder(folder);
    ensurePrivate(folder);
    const wanting = files.filter((file) => !isIntact(folder, file));
    put(folder, wanting);
  } catch (error) {
    // Remove the folders only if they are empty, as another program may be filling them
    // successfully.
    unlessItFails(() => lstatSync(folder).uid === (currentUser() ?? 0) && rmdirSync(folder));
    if (isPlaceNew) unlessItFails(() => rmdirSync(dirname(folder)));
    throw error;
  }
  // Any other file is a draft. Its writer has died, or will find the finished files and not need
  // it.
  for (const name of readdirSync(folder)) {
    if (!files.some((file) => file.name === name)) unlessItFails(() => remove(join(folder, name)));
  }
}

/** Returns false if the folder is there already. */
function makeFolder(path: string): boolean {
  try {
    mkdirSync(path, PRIVATE);
  } catch (error) {
    if (existsSync(path)) return false;
    throw error;
  }
  chmodSync(path, PRIVATE); // whatever the umask
  return true;
}

function ensurePrivate(folder: string): void {
  const stats = lstatSync(folder);
  if (!stats.isDirectory()) throw new Error(`${folder} is not a folder`);
  if (currentUser() === undefined) return;
  if (stats.uid !== currentUser()) throw new Error(`${folder} belongs to another user`);
  if ((stats.mode & 0o777) !== PRIVATE) chmodSync(folder, PRIVATE);
}

function isIntact(folder: string, { name, sha256 }: PackedFile): boolean {
  const path = join(folder, name);
  const verify = (): boolean => {
    const stats = lstatSync(path);
    const isPrivate = stats.uid === currentUser() && (stats.mode & 0o777) === PRIVATE;
    if (!stats.isFile() || !(isPrivate || currentUser() === undefined)) return false;
    accessSync(path, constants.X_OK);
    return hashOf(readFileSync(path)) === sha256;
  };
  return unlessItFails(verify) === true;
}

/**
 * Writes every file as a draft before it renames any, so that a disk with room for only one keeps
 * none.
 */
function put(folder: string, files: readonly PackedFile[]): void {
  const drafts = files.map((file) => ({
    file,
    draft: join(folder, `${builtin('node:crypto').randomUUID()}.tmp`),
  }));
  try {
    for (const { file, draft } of drafts) {
      const bytes = builtin('node:zlib').brotliDecompressSync(Buffer.from(file.data, 'base64'));
      writeFileSync(draft, bytes, { flag: 'wx', mode: PRIVATE });
      chmodSync(draft, PRIVATE);
      checkRunnable(draft);
    }
    for (const { file, draft } of drafts) {
      const path = join(folder, file.name);
      if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) remove(path);
      renameSync(draft, path);
    }
  } catch (error) {
    for (const { draft } of drafts) unlessItFails(() => remove(draft));
    // The error does not matter if another program has written the files first. It may have removed
    // our drafts, and on Windows a file that it has loaded cannot be replaced.
    if (!files.every((file) => isIntact(folder, file))) throw error;
  }
}

function checkRunnable(path: string): void {
  try {
    accessSync(path, constants.X_OK);
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'EACCES') throw cause;
    throw new Error('no program may run there, as on a noexec mount', { cause });
  }
}

function remove(path: string): void {
  rmSync(path, { recursive: true, force: true });
}
