// What a command's name means on Windows. `npm` is npm.cmd there, which only cmd.exe can run, and
// cmd.exe takes an argument for syntax unless it is quoted in a way of its own.
import { closeSync, lstatSync, openSync, readSync } from 'node:fs';
import { win32 as path } from 'node:path';
import { batchArgument, batchCommand } from 'cross-spawn/lib/util/escape.js';
import { wrongValue } from '../../core/checks.js';
import type { Launch } from '../container.js';
import { unlessItFails } from '../shortage.js';

// Windows drops dots and blanks from the end of a file's name.
const BATCH_FILE = /\.(bat|cmd)[.\s]*$/i;
const PLAIN_NAME = /^[\w.+-]+$/;
const LONGEST_LINE = 8191;
const SUBSYSTEM_CONSOLE = 3;

/** A program, and the arguments that it is to be given with no further quoting. */
export interface Verbatim {
  file: string;
  args: string[];
}

/**
 * Reads a variable as the child would see it: case is ignored, and of several spellings `spawn`
 * passes on the first in sorted order.
 */
function variable(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const [key] = Object.keys(env)
    .filter((it) => it.toUpperCase() === name)
    .sort();
  return key === undefined ? undefined : env[key];
}

function isBare(command: string): boolean {
  return !/[\\/:]/.test(command);
}

/** Where `spawn` looks, in its order. */
function foldersFor({ command, options }: Launch): string[] {
  const cwd = path.resolve(`${options.cwd ?? ''}`);
  if (!isBare(command)) return [cwd];
  const list = variable(options.env ?? {}, 'PATH') ?? variable(process.env, 'PATH') ?? '';
  const listed = list.match(/(?:"[^"]*"|[^;])+/g) ?? [];
  const skipsCwd = variable(process.env, 'NODEFAULTCURRENTDIRECTORYINEXEPATH') !== undefined;
  return [
    ...(skipsCwd ? [] : [cwd]),
    ...listed.map((it) => path.resolve(cwd, it.replaceAll('"', ''))),
  ];
}

function search(launch: Launch, endings: string[]): string | undefined {
  // `lstat`, because the programs of the Microsoft Store are links that `stat` cannot follow.
  const isFile = (file: string): boolean =>
    unlessItFails(() => lstatSync(file, { throwIfNoEntry: false }))?.isDirectory() === false;
  return foldersFor(launch)
    .flatMap((folder) => endings.map((ending) => path.resolve(folder, launch.command + ending)))
    .find(isFile);
}

/**
 * The file that the command names. A batch file counts only if `spawn` would find no program: yarn,
 * for one, puts a node.cmd first on the PATH, through which no IPC channel or line break could pass.
 */
export function findCommand(launch: Launch): string | undefined {
  const asGiven = path.extname(launch.command).length > 1 ? [''] : [];
  return search(launch, [...asGiven, '.com', '.exe']) ?? search(launch, ['.bat', '.cmd']);
}

export function isBatchFile(file: string): boolean {
  return BATCH_FILE.test(file);
}

/** Whether the program's header says that it wants a console. That of a Store app cannot be read. */
export function isConsoleProgram(program: string): boolean {
  const readSubsystem = (): number => {
    const [fd, bytes] = [openSync(program, 'r'), Buffer.alloc(4)];
    try {
      readSync(fd, bytes, 0, 4, 0x3c);
      readSync(fd, bytes, 0, 2, bytes.readUInt32LE() + 0x5c);
      return bytes.readUInt16LE();
    } finally {
      closeSync(fd);
    }
  };
  return unlessItFails(readSubsystem) === SUBSYSTEM_CONSOLE;
}

function checkForCmd(text: string, name: string): string {
  // No quoting keeps cmd.exe from ending the line there.
  if (/[\r\n]/.test(text)) throw wrongValue(name, 'free of line breaks, for a batch file', text);
  return text;
}

/** Throws for an argument that cannot reach the batch file as the text that it is. */
export function throughCmd(batchFile: string, args: readonly string[]): Verbatim {
  if (batchFile.includes('"')) throw wrongValue('command', 'free of quotes', batchFile);
  // cmd.exe gives a file the wrong `%~dp0` if it has to look for a quoted name on the PATH.
  const words = [
    PLAIN_NAME.test(batchFile) ? batchFile : batchCommand(checkForCmd(batchFile, 'command')),
    ...args.map((it, index) => batchArgument(checkForCmd(it, `args[${index}]`))),
  ];
  // The registry may have changed the defaults, on which the quoting depends.
  const line = ['/d', '/e:on', '/v:off', '/s', '/c', `"${words.join(' ')}"`];
  const file = path.join(variable(process.env, 'SYSTEMROOT') ?? 'C:\\Windows', 'System32\\cmd.exe');
  const { length } = [file, ...line].join(' ');
  if (length > LONGEST_LINE) {
    throw wrongValue(
      'args',
      `at most ${LONGEST_LINE} characters once quoted for a batch file`,
      length,
    );
  }
  return { file, args: line };
}

/**
 * For `contain`: the batch file that the command names, or undefined if it names none. The library
 * that spawns it may use another working folder and PATH than ours, so the name is left relative
 * where possible, for cmd.exe to resolve there.
 */
export function batchFileFor(launch: Launch): string | undefined {
  const { command } = launch;
  const found = findCommand(launch);
  if (!isBatchFile(found ?? command)) return undefined;
  const name = isBatchFile(command) ? command : command + path.extname(found ?? '');
  const isOnPath = isBare(name) && found !== undefined && found !== path.resolve(name);
  if (isOnPath && !PLAIN_NAME.test(name)) return found;
  // Normalising would turn `./tool.cmd` into a name to be sought on the PATH.
  return name.replaceAll('/', '\\');
}
