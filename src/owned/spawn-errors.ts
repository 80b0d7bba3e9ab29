// The errors of a command that did not start, in the shape that `spawn` gives them.
import { constants } from 'node:os';
import { messageOf, ProcessTableError } from '../core/errors.js';
import { keeperPath } from '../system/load.js';
import type { Launch } from './spawn-options.js';

// `spawn` emits these, and throws the rest.
const EMITTED = new Set(['EACCES', 'EAGAIN', 'EMFILE', 'ENFILE', 'ENOENT']);
// These would have kept the command from starting just as they did the keeper.
const SHORTAGES = new Set(['EAGAIN', 'EMFILE', 'ENFILE']);

/** Returns the error to emit, or throws the one to throw. */
export function spawnError(errno: number, { file, argv }: Launch): NodeJS.ErrnoException {
  const names = Object.entries(constants.errno);
  const code = names.find(([, value]) => value === errno)?.[0] ?? 'UNKNOWN';
  const syscall = EMITTED.has(code) ? `spawn ${file}` : 'spawn';
  const error = Object.assign(new Error(`${syscall} ${code}`), { errno: -errno, code, syscall });
  if (!EMITTED.has(code)) throw error;
  return Object.assign(error, { path: file, spawnargs: argv.slice(1) });
}

/** The error to emit for a keeper that gave no answer. Its ENOENT must not pass for the command's. */
export function keeperError(cause: unknown, launch: Launch): NodeJS.ErrnoException {
  const { code = '' } = Object(cause) as NodeJS.ErrnoException;
  if (SHORTAGES.has(code)) return spawnError(constants.errno[code as 'EAGAIN'], launch);
  const message =
    `Cannot run ${keeperPath()}, without which spawnTree starts nothing: ${messageOf(cause)}. ` +
    'It must be executable, on a file system that allows programs, and outside any archive.';
  return new ProcessTableError(message, { code: 'ERR_KEEPER_FAILED', cause });
}
