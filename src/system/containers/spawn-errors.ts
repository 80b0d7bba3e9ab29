// The errors of a command that did not start, in the shape that `spawn` gives them.
import { constants } from 'node:os';
import { describe } from '../../core/checks.js';
import { messageOf, ProcessTableError, withCode } from '../../core/errors.js';
import type { Launch } from '../container.js';
import { keeperPath } from '../load.js';
import { errnoName } from '../native-errors.js';

// `spawn` emits these, and throws the rest.
const EMITTED = new Set(['EACCES', 'EAGAIN', 'EMFILE', 'ENFILE', 'ENOENT']);
// These would have kept the command from starting just as they did the keeper.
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

/** The error of a keeper that gave no answer. Its ENOENT must not pass for the command's. */
export function keeperError(cause: unknown, launch: Launch): NodeJS.ErrnoException {
  const { code = '' } = Object(cause) as NodeJS.ErrnoException;
  if (SHORTAGES.has(code)) return spawnError(constants.errno[code as 'EAGAIN'], launch);
  const message =
    `Cannot run ${keeperPath()}, without which no command is started: ${messageOf(cause)}. ` +
    'It must be executable, on a file system that allows programs, and outside any archive.';
  return new ProcessTableError(message, { code: 'ERR_KEEPER_FAILED', cause });
}

export function noAnswer(launch: Launch): NodeJS.ErrnoException {
  return keeperError(new Error('it gave no answer that is understood'), launch);
}

/** For `contain`: a spawn that hit a limit would have hit it with the command too. */
export function failedSpawn(errno: number, launch: Launch): NodeJS.ErrnoException {
  return SHORTAGES.has(errnoName(errno)) ? spawnError(errno, launch) : neverStarted(launch);
}

/** For `contain`, when no spawn came, or the spawned process ended before it could start it. */
export function neverStarted({ file }: Launch): NodeJS.ErrnoException {
  const message =
    `${describe(file)} never started: the tree was ended before anything spawned its command ` +
    'and args, or the spawned process ended first';
  return withCode(new Error(message), 'ERR_NEVER_STARTED');
}
