// The errors of a command that did not start, in the shape that `spawn` gives them.
import { constants } from 'node:os';
import { describe } from '../../core/checks.js';
import { messageOf, ProcessTableError, withCode } from '../../core/errors.js';
import type { Launch } from '../container.js';
import { keeperPath } from '../load.js';
import { errnoName } from '../native-errors.js';

// `spawn` emits these, and throws the rest.
const EMITTED = new Set(['EACCES', 'EAGAIN', 'EMFILE', 'ENFILE', 'ENOENT']);
// If one of these kept the keeper from starting, the command would have failed with it too.
const SHORTAGES = new Set(['EAGAIN', 'EMFILE', 'ENFILE']);
// `spawn` would have thrown these for the command too: they are about its stdio and environment.
const CALLERS_FAULTS = new Set(['EBADF', 'EINVAL', 'E2BIG', 'ENOMEM']);

export function spawnError(errno: number, { file, argv }: Launch): NodeJS.ErrnoException {
  const code = errnoName(errno);
  const syscall = EMITTED.has(code) ? `spawn ${file}` : 'spawn';
  const error = Object.assign(new Error(`${syscall} ${code}`), { errno: -errno, code, syscall });
  return EMITTED.has(code) ? Object.assign(error, { path: file, spawnargs: argv.slice(1) }) : error;
}

/** Whether `child` is to emit this reason for not starting. Otherwise it is thrown. */
export function isEmitted({ code = '', syscall = '' }: NodeJS.ErrnoException): boolean {
  return code === 'ERR_KEEPER_FAILED' || (EMITTED.has(code) && syscall.startsWith('spawn'));
}

/** Whether what was thrown while starting a keeper is about the keeper, and not the arguments. */
export function isKeepersFault(error: unknown): boolean {
  const { code = '', syscall = '' } = Object(error) as NodeJS.ErrnoException;
  return syscall === 'socketpair' || (syscall.startsWith('spawn') && !CALLERS_FAULTS.has(code));
}

/**
 * The error for a keeper that could not be run. It has a code of its own, so that a missing
 * keeper's ENOENT is not taken for a missing command.
 */
export function keeperError(cause: unknown, launch: Launch): NodeJS.ErrnoException {
  const { code = '' } = Object(cause) as NodeJS.ErrnoException;
  if (SHORTAGES.has(code)) return spawnError(constants.errno[code as 'EAGAIN'], launch);
  const message =
    `Cannot run ${keeperPath()}, without which no command is started: ${messageOf(cause)}. ` +
    'It must be executable, on a file system that allows programs, and outside any archive.';
  return new ProcessTableError(message, { code: 'ERR_KEEPER_FAILED', cause });
}

export function noAnswer(launch: Launch): NodeJS.ErrnoException {
  const why = 'it gave no answer that is understood, or a signal ended it as it started';
  return keeperError(new Error(why), launch);
}

/**
 * For `contain`, when the stand-in could not be spawned. A shortage is reported as the command's
 * own, since it would have hit the command too.
 */
export function failedSpawn(errno: number, launch: Launch): NodeJS.ErrnoException {
  return SHORTAGES.has(errnoName(errno)) ? spawnError(errno, launch) : neverStarted(launch);
}

/**
 * For `contain`, when nothing was spawned, or the stand-in ended before it could start the command.
 */
export function neverStarted({ file }: Launch): NodeJS.ErrnoException {
  const message =
    `${describe(file)} never started: the tree was ended before anything spawned its command ` +
    'and args, or the spawned process ended first';
  return withCode(new Error(message), 'ERR_NEVER_STARTED');
}
