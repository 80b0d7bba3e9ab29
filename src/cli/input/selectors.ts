// Chooses processes by what they are, as pgrep(1) does. A target, in contrast, names one process.
import { realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { type FindQuery, find, listeners, type ProcessTable } from '../../index.js';
import { codeOf, Exit, Failure } from '../failure.js';
import { quote } from '../output/escape.js';
import { complain } from '../output/streams.js';
import type { Reader, Values } from './arguments.js';
import { isPid, PID_RANGE } from './ids.js';
import {
  type Arguments,
  anyTargets,
  distinct,
  notRunning,
  PID_FILE_HINT,
  type Pinned,
  pin,
  TARGET_OPTIONS,
} from './targets.js';
import {
  badValue,
  ENDPOINT_OPTIONS,
  itemsOf,
  needPort,
  readDuration,
  readPort,
  withoutValue,
} from './values.js';

/** A blank value most likely comes from an unset shell variable, and must not match everything. */
const readText: Reader<string> = (text, name) => {
  if (text.trim() === '') throw new Failure(Exit.usage, `${name} must not be empty`);
  return text;
};

function isRootFolder(path: string): boolean {
  try {
    const real = realpathSync.native(path);
    return dirname(real) === real;
  } catch {
    return false; // it is for `find` to say what is wrong
  }
}

/** `/` is what "$DIR/" becomes when DIR is not set, and what `.` is in many containers. */
const readPath: Reader<string> = (text, name) => {
  if (!isRootFolder(readText(text, name))) return text;
  throw new Failure(Exit.usage, `${name} must not be the root folder, which holds every process`);
};

const readUser: Reader<string | number> = (text, name) => {
  if (!/^\d+$/.test(text)) return readText(text, name);
  if (Number(text) < 2 ** 32) return Number(text);
  throw badValue(name, 'a name, or an id of up to 32 bits', text);
};

const readVariable: Reader<[string, string | true]> = (text, name) => {
  const [, key, value] = /^([^=]+)(?:=(.+))?$/s.exec(text) ?? [];
  // Not quoted, as the value may be a secret.
  if (key === undefined) {
    throw new Failure(Exit.usage, `${name} must be NAME=VALUE, or NAME for any value`);
  }
  return [key, value ?? true];
};

const readAge: Reader<number> = (text, name) => {
  const ms = readDuration(text, name);
  if (Number.isFinite(ms)) return ms;
  throw badValue(name, 'finite', text);
};

const readParent: Reader<number> = (text, name) => {
  if (/^\d+$/.test(text) && isPid(Number(text))) return Number(text);
  throw badValue(name, PID_RANGE, text);
};

// A second --name would silently replace the first, and kill other processes than were meant.
const SELECTORS = {
  port: {
    read: (text: string, name: string) => itemsOf(text).map((it) => readPort(it, name)),
    multiple: true,
  },
  ...ENDPOINT_OPTIONS,
  name: { read: readText, once: true },
  command: { read: readText, once: true, refusesDash: true },
  user: { short: 'u', read: readUser, once: true },
  env: { read: readVariable, multiple: true },
  cwd: { read: readPath, once: true },
  file: { read: readPath, once: true },
  ppid: { short: 'P', read: readParent, once: true },
  'older-than': { read: readAge, once: true },
} as const;

export const CHOICE_OPTIONS = { ...SELECTORS, ...TARGET_OPTIONS } as const;

type Parsed = Arguments & { values: Values<typeof SELECTORS> };

/** The processes that a command line means. */
export interface Choice {
  targets: Pinned[];
  /** Whether selectors found them. If so, it is no error that one exits a moment later. */
  areSelected: boolean;
  /** False if a process that could not be read may match too. */
  complete: boolean;
}

function variablesOf(pairs: [string, string | true][]): Record<string, string | true> {
  const variables = Object.fromEntries(pairs);
  const twice = pairs.find(([key, value]) => variables[key] !== value);
  if (twice) throw new Failure(Exit.usage, `--env names ${twice[0]} twice`);
  return variables;
}

/** One query for each port, or else a single one. */
export function queriesOf(values: Values<typeof SELECTORS>): FindQuery[] {
  const { protocol, address, name, command, user, cwd, file, ppid } = values;
  needPort(values, 'protocol', 'address');
  const env = values.env && variablesOf(values.env);
  const common = {
    protocol,
    address,
    name,
    command,
    user,
    cwd,
    file,
    ppid,
    env,
    olderThanMs: values['older-than'],
  };
  // `find` refuses a condition that is undefined.
  return (values.port?.flat() ?? [undefined]).map((port) =>
    Object.fromEntries(Object.entries({ ...common, port }).filter(([, it]) => it !== undefined)),
  );
}

/** Whether a query's port has no listener and is not free either, given what the query found. */
export function isTaken({ port, protocol, address }: FindQuery, table: ProcessTable): boolean {
  if (port === undefined || table.complete || table.size > 0) return false;
  return listeners({ port, protocol, address }).length === 0;
}

export function takenPort(port: number | undefined): Failure {
  return new Failure(
    Exit.no,
    `port ${port} is taken by a socket that does not listen`,
    'It is the local end of a connection, or is only bound.',
  );
}

function findFor(query: FindQuery): ProcessTable {
  try {
    return find(query);
  } catch (error) {
    if (query.file === undefined || codeOf(error) !== 'ENOENT') throw error;
    throw new Failure(Exit.usage, `--file ${quote(query.file)} does not exist`);
  }
}

/**
 * Fails if nothing matches. With `freesPorts`, as for `kill --port`, ports that are free already are
 * no failure. Nor is there a warning of unchecked processes, as that command checks the ports again.
 */
function select(queries: FindQuery[], freesPorts: boolean): Choice {
  const answers = queries.map((query) => {
    const table = findFor(query);
    return { query, table, taken: isTaken(query, table) };
  });
  if (!freesPorts && answers.some(({ table, taken }) => !table.complete && !taken)) {
    complain('some processes could not be checked, and may match too');
  }
  const rows = answers.flatMap(({ table }) => table.rows);
  if (rows.length === 0) {
    const taken = answers.find((it) => it.taken);
    if (taken) throw takenPort(taken.query.port);
    const isFree = ({ port, protocol, address }: FindQuery) =>
      port !== undefined && listeners({ port, protocol, address }).length === 0;
    if (!(freesPorts && queries.every(isFree))) throw noMatch();
  }
  const targets = rows.map((row) => ({ pid: row.pid, target: row.startToken, row }));
  return {
    targets: distinct(targets),
    areSelected: true,
    complete: answers.every(({ table }) => table.complete),
  };
}

function noMatch(): Failure {
  return new Failure(Exit.no, 'no process matches');
}

/** For a word that is no target, as in `list node` or `kill :3000`. */
function suggestSelector(word: string): string {
  if (/^\w+=/.test(word)) return `To choose by a variable, use --env ${withoutValue(word)}.`;
  const port = /:(\d+)\/?$/.exec(word)?.[1] ?? /^(\d+)\/(?:tcp|udp)$/.exec(word)?.[1];
  if (port) return `To choose by port, use --port ${port}.`;
  if (/^[\d\s,]*$/.test(word) || /\.(pid|lock|json)$/.test(word)) return PID_FILE_HINT;
  const option = /[\s/\\]|\.(?!exe$)/.test(word) ? '--command' : '--name';
  return `To choose by ${option.slice(2)}, use ${option} ${/^[\w./=-]+$/.test(word) ? word : quote(word)}. ${PID_FILE_HINT}`;
}

/** Undefined if there is neither a target nor a selector. Fails if the selectors match nothing. */
export function choose(parsed: Parsed, portQueries?: FindQuery[]): Choice | undefined {
  const named = anyTargets(parsed, suggestSelector);
  const selector = Object.keys(SELECTORS).find((key) => key in parsed.values);
  if (selector && named.length > 0) {
    // It is ambiguous: ps(1) lists those that match either, and pgrep(1) those that match both.
    throw new Failure(
      Exit.usage,
      `--${selector} cannot be combined with a target`,
      'Give targets or selectors.',
    );
  }
  if (selector) return select(portQueries ?? queriesOf(parsed.values), portQueries !== undefined);
  return named.length > 0
    ? { targets: named.map(pin), areSelected: false, complete: true }
    : undefined;
}

/** `portQueries` replace the selectors, and may match nothing if their ports are free. */
export function chooseSome(parsed: Parsed, portQueries?: FindQuery[]): Choice {
  const choice = choose(parsed, portQueries);
  if (!choice) {
    throw new Failure(
      Exit.usage,
      'no target',
      'Give a PID, a token, --pidfile FILE, or a selector such as --port.',
    );
  }
  return choice;
}

/** Says which targets are missing from what was shown, and returns the exit status. */
export function reportAbsent(choice: Choice | undefined, table: ProcessTable): number {
  const absent = choice?.targets.filter(({ row }) => !row || !table.get(row)) ?? [];
  if (choice?.areSelected) {
    if (absent.length === choice.targets.length) throw noMatch();
    return Exit.ok;
  }
  for (const target of absent) complain(notRunning(target).message);
  return absent.length > 0 ? Exit.no : Exit.ok;
}
