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
  // The batch file does not exist, so report ENOENT ourselves. `spawn` would refuse the name
  // without looking for it, and cmd.exe would merely exit with 1.
  const child = new KeptChild(launch, 'win32');
  nextTick(() => child.fail(spawnError(constants.errno.ENOENT, launch)));
  return child;
}

/**
 * Gives the command a console of its own where it can, so that a kill can send it Ctrl-C without
 * reaching anyone else. The option for that is `windowsHide`, which would also hide a GUI program's
 * window, so only console programs get it.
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

/**
 * What `contain` tells the other library to spawn. For a batch file that is our helper, with
 * cmd.exe's whole line as one argument: given cmd.exe itself, the library would quote the line a
 * second time.
 */
export function commandToOffer(launch: Launch): [command: string, ...args: string[]] {
  const batchFile = batchFileFor(launch);
  if (!batchFile) return [launch.command, ...launch.args];
  const { file, args } = throughCmd(batchFile, launch.args);
  return [readyKeeper(), 'run', file, ['cmd.exe', ...args].join(' ')];
}
