// How a command is started on Windows, by us or by another library.
import type { ChildProcess } from 'node:child_process';
import { constants } from 'node:os';
import type { Launch, StartOptions } from '../container.js';
import { loadAddon, readyKeeper } from '../load.js';
import { nextTick } from '../originals.js';
import { guardedSpawn } from './guarded-spawn.js';
import { KeptChild } from './kept-child.js';
import { spawnError } from './spawn-errors.js';
import {
  batchFileFor,
  findCommand,
  isBatchFile,
  isConsoleProgram,
  throughCmd,
} from './windows-command.js';

/** Node gives a new console only to a command that inherits no stream, and is not detached. */
function mayHaveOwnConsole({ stdio, options }: Launch): boolean {
  const inherits = stdio.some((it) => it === 'inherit' || typeof (it ?? 'pipe') !== 'string');
  return !inherits && !options.detached && options.windowsHide !== false;
}

function spawnBatchFile(launch: Launch, file: string | undefined): ChildProcess {
  if (file) {
    const cmd = throughCmd(file, launch.args);
    const options = { ...launch.options, argv0: undefined, windowsVerbatimArguments: true };
    return guardedSpawn(cmd.file, cmd.args, options);
  }
  // `spawn` would refuse the name without looking, and cmd.exe would merely exit with 1.
  const child = new KeptChild(launch, 'win32');
  nextTick(() => child.fail(spawnError(constants.errno.ENOENT, launch)));
  return child;
}

/**
 * On a console of its own a command can be sent Ctrl-C without anyone else hearing it. The one option
 * that gives it one would also hide the window of a program that wants none.
 */
export function spawnOnWindows(launch: Launch): ChildProcess {
  const { command, args, options } = launch;
  const found = options.shell ? undefined : findCommand(launch);
  const spawn = (chosen: StartOptions): ChildProcess =>
    !options.shell && isBatchFile(found ?? command)
      ? spawnBatchFile({ ...launch, options: chosen }, found)
      : guardedSpawn(command, args, chosen);
  const getsConsole =
    mayHaveOwnConsole(launch) && (!found || isBatchFile(found) || isConsoleProgram(found));
  if (!getsConsole) return spawn(options);
  return loadAddon().withHearingChildren(() => spawn({ ...options, windowsHide: true }));
}

/** A library would quote cmd.exe's line once more, so the helper takes that as one argument. */
export function commandToOffer(launch: Launch): [command: string, ...args: string[]] {
  const batchFile = batchFileFor(launch);
  if (!batchFile) return [launch.command, ...launch.args];
  const { file, args } = throughCmd(batchFile, launch.args);
  return [readyKeeper(), 'run', file, ['cmd.exe', ...args].join(' ')];
}
