// Checks spawnTree's arguments. The keeper starts the command, so `spawn` never sees most of them.
import type { SpawnOptions } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import {
  arrayOf,
  type Check,
  type Checks,
  checkAbortSignal,
  checkBoolean,
  checkDuration,
  checkOptions,
  checkString,
  integerFrom,
  isRecord,
  oneOf,
  wrongType,
  wrongValue,
} from '../core/checks.js';
import type { Platform } from '../core/signals.js';
import { killChecks } from '../kill/options.js';
import type { StdioList } from '../system/keeper.js';
import type { OwnOptions } from './process-tree.js';

/** Options of `spawnTree`: those of `child_process.spawn`, and how to kill. */
export interface SpawnTreeOptions extends Omit<SpawnOptions, keyof OwnOptions>, OwnOptions {
  /** What becomes of the rest of the tree when the command exits. Default: `'kill'`. */
  leftovers?: 'kill' | 'wait' | undefined;
}

type StartOptions = Omit<SpawnOptions, keyof OwnOptions | 'timeout'>;

/** The options that outlast the start. */
export type TreeOptions = Omit<SpawnTreeOptions, keyof StartOptions>;

/** What to run. */
export interface Launch {
  /** As they were given, for `spawn`. */
  command: string;
  args: string[];
  options: StartOptions;
  /** As POSIX is to execute them. */
  file: string;
  argv: string[];
  stdio: StdioList;
}

const checkText: Check<string> = (value, name) => {
  const text = checkString(value, name);
  if (text.includes('\0')) throw wrongValue(name, 'a string without null bytes', value);
  return text;
};

// `spawn` turns an argument such as a number into text, and callers rely on it.
const checkArgument: Check<string> = (value, name) => checkText(String(value), name);

const checkId = integerFrom(-(2 ** 31), 2 ** 31 - 1);

const checkEnv: Check<NodeJS.ProcessEnv> = (value, name) => {
  if (!isRecord(value)) throw wrongType(name, 'an object', value);
  const env: NodeJS.ProcessEnv = Object.create(null);
  // Inherited variables count, as they do for `spawn`.
  for (const key in value) {
    if (value[key] === undefined) continue;
    const text = String(value[key]);
    // The value stays out of the message: it may be a secret.
    if (`${key}${text}`.includes('\0')) throw wrongValue(name, 'free of null bytes', key);
    env[key] = text;
  }
  return env;
};

const checkStdio: Check<StdioList> = (value, name) => {
  // `spawn` checks the entries.
  if (Array.isArray(value)) return Array.from(value);
  return Array(3).fill(oneOf(['pipe', 'ignore', 'inherit', 'overlapped'])(value, name));
};

const START_CHECKS: Checks<StartOptions> = {
  cwd: (value, name) =>
    checkText(isRecord(value) && 'href' in value ? fileURLToPath(`${value.href}`) : value, name),
  env: checkEnv,
  argv0: checkText,
  stdio: checkStdio,
  detached: checkBoolean,
  uid: checkId,
  gid: checkId,
  shell: (value, name) => (typeof value === 'boolean' ? value : checkText(value, name)),
  serialization: oneOf(['json', 'advanced']),
  windowsHide: checkBoolean,
  windowsVerbatimArguments: checkBoolean,
};

/** To `spawn`, null is an option that was left out. */
function withoutNulls(options: unknown): unknown {
  if (!isRecord(options) || 'aborted' in options) return options;
  const isSpawns = (key: string): boolean => key in START_CHECKS || key === 'timeout';
  return Object.fromEntries(
    Object.entries(options).filter(([key, value]) => value !== null || !isSpawns(key)),
  );
}

function toLaunch(command: string, args: string[], options: StartOptions): Launch {
  const { shell, argv0 } = options;
  const file = shell === true ? '/bin/sh' : shell || command;
  const rest = shell ? ['-c', [command, ...args].join(' ')] : args;
  const stdio = [...(options.stdio ?? [])] as StdioList;
  for (let fd = 0; fd < 3; fd++) stdio[fd] ??= 'pipe';
  return { command, args, options, file, argv: [argv0 ?? file, ...rest], stdio };
}

/** Throws for bad input, before anything has started. */
export function checkSpawnArguments(
  platform: Platform,
  command: unknown,
  args: unknown,
  options: unknown,
): [Launch, TreeOptions] {
  const file = checkText(command, 'command');
  if (file === '') throw wrongValue('command', 'a string that is not empty', file);
  if (isRecord(args) && options === undefined) [args, options] = [[], args];
  const list = arrayOf(checkArgument)(args ?? [], 'args');
  const checked = checkOptions<SpawnTreeOptions>(withoutNulls(options), {
    ...START_CHECKS,
    ...killChecks(platform),
    signal: checkAbortSignal,
    timeout: checkDuration,
    leftovers: oneOf(['kill', 'wait']),
  });
  const entries = Object.entries(checked);
  const start = Object.fromEntries(entries.filter(([key]) => key in START_CHECKS));
  const tree = Object.fromEntries(entries.filter(([key]) => !(key in START_CHECKS)));
  return [toLaunch(file, list, start), tree];
}
