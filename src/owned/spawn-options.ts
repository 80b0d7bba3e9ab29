// Checks the arguments of spawnTree and contain. The keeper starts the command, so `spawn` never
// sees most of them.
import type { SpawnOptions } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import {
  arrayOf,
  type Check,
  type Checks,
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
import { bare, hasField } from '../core/own.js';
import type { Platform } from '../core/signals.js';
import { VERBATIM, type Verbatim } from '../core/verbatim.js';
import type { Launch, StartOptions, StdioList } from '../system/container.js';
import { ownChecks } from './own-options.js';
import type { OwnOptions } from './process-tree.js';

/** Options of `contain`: when and how to kill. The library that spawns has its own for the rest. */
export interface ContainOptions extends OwnOptions {
  /** Kill the tree this long after the command's start. Default: 0, which is never. */
  timeout?: number | undefined;
  /** What becomes of the rest of the tree when the command exits. Default: `'kill'`. */
  leftovers?: 'kill' | 'wait' | undefined;
  /**
   * How long a busy leftover gets to finish. The time does not run while the command's output is
   * held up by its reader, or is still moving through a filter such as `tee`. Default: 5000.
   */
  lingerMs?: number | undefined;
}

/** Options of `spawnTree`: those of `child_process.spawn`, and when and how to kill. */
export interface SpawnTreeOptions extends Omit<SpawnOptions, keyof ContainOptions>, ContainOptions {
  /** Ignored, as by `spawn`, so that options which are shared with `exec` can be passed. */
  encoding?: string | null | undefined;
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
  // Inherited variables count, as they do for `spawn`, but not those of a polluted Object.prototype.
  for (const key in value) {
    const isPollution = Object.hasOwn(Object.prototype, key) && !hasField(value, key);
    if (value[key] === undefined || isPollution) continue;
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
    checkText(
      isRecord(value) && hasField(value, 'href') ? fileURLToPath(`${value.href}`) : value,
      name,
    ),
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

const isStartOption = (key: string): boolean => Object.hasOwn(START_CHECKS, key);

/** To `spawn`, null is an option that was left out. */
function withoutNulls(options: unknown): unknown {
  if (!isRecord(options) || hasField(options, 'aborted')) return options;
  const isSpawns = (key: string): boolean => isStartOption(key) || key === 'timeout';
  return Object.fromEntries(
    Object.entries(options).filter(([key, value]) => value !== null || !isSpawns(key)),
  );
}

function toLaunch(
  command: string,
  args: string[],
  options: StartOptions,
  verbatim?: Verbatim,
): Launch {
  const { shell, argv0 } = options;
  const file = shell === true ? '/bin/sh' : shell || command;
  const rest = shell ? ['-c', [command, ...args].join(' ')] : args;
  const stdio = [...(options.stdio ?? [])] as StdioList;
  for (let fd = 0; fd < 3; fd++) stdio[fd] ??= 'pipe';
  return { command, args, options, file, argv: [argv0 ?? file, ...rest], stdio, verbatim };
}

function containChecks(platform: Platform): Checks<ContainOptions> {
  return {
    ...ownChecks(platform),
    timeout: checkDuration,
    leftovers: oneOf(['kill', 'wait']),
    lingerMs: checkDuration,
  };
}

/** `args` may be left out, and the options take its place. */
function checkCommand(
  command: unknown,
  args: unknown,
  options: unknown,
): [string, string[], unknown] {
  const file = checkText(command, 'command');
  if (file === '') throw wrongValue('command', 'a string that is not empty', file);
  if (isRecord(args) && options === undefined) return [file, [], args];
  return [file, arrayOf(checkArgument)(args ?? [], 'args'), options];
}

/** Throws for bad input, before anything has started. */
export function checkSpawnArguments(
  platform: Platform,
  ...given: [command: unknown, args: unknown, options: unknown]
): [Launch, ContainOptions] {
  const [file, args, options] = checkCommand(...given);
  const checked = checkOptions<SpawnTreeOptions>(withoutNulls(options), {
    ...START_CHECKS,
    ...containChecks(platform),
    encoding: () => null,
  });
  const start = Object.entries(checked).filter(([key]) => isStartOption(key));
  const verbatim: Verbatim | undefined = Reflect.get(Object(options), VERBATIM);
  return [toLaunch(file, args, bare(Object.fromEntries(start)), verbatim), checked];
}

export function checkContainArguments(
  platform: Platform,
  ...given: [command: unknown, args: unknown, options: unknown]
): [Launch, ContainOptions] {
  const [file, args, options] = checkCommand(...given);
  const checked = checkOptions<ContainOptions>(options, containChecks(platform));
  return [toLaunch(file, args, bare({ stdio: ['ignore', 'ignore', 'ignore'] })), checked];
}
