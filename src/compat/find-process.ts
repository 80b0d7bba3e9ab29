// A drop-in for find-process 2, and for version 1, whose CommonJS module is the function.
import { posix } from 'node:path';
import { identify, type RowWith, snapshotAsync } from '../index.js';
import { optionOf } from './options.js';
import { isPossiblePid } from './pids.js';
import { commandLine, isListed } from './ps.js';
import { holdersOf, socketsOn } from './sockets.js';

const COLUMNS = ['uid', 'gid', 'argv', 'exe'] as const;
type Row = RowWith<(typeof COLUMNS)[number]>;
type Info = find.ProcessInfo;

/**
 * Guesses the executable from a command line as the original does, which has only the text of `ps`,
 * where a space may be inside a path. Callers compare the result, so `node app/main.js` is still
 * named `main.js`.
 */
function leadingPath(cmd: string): string {
  const ends = [cmd.search(/ [-/]/), cmd.indexOf(' ', cmd.lastIndexOf('/') + 1)];
  return cmd.slice(0, Math.min(cmd.length, ...ends.filter((at) => at >= 0)));
}

function describeOnPosix(row: Row): Info {
  const cmd = commandLine(row).replace(/\s+/g, ' ');
  const bin = leadingPath(cmd);
  const [app = bin] = process.platform === 'darwin' ? bin.split('.app/') : [];
  return {
    pid: row.pid,
    ppid: row.ppid,
    uid: row.uid ?? undefined,
    gid: row.gid ?? undefined,
    name: posix.basename(app),
    bin,
    cmd,
  };
}

function describeOnWindows({ pid, ppid, name, exe, argv }: Row): Info {
  const cmd = (argv ?? []).map((word) => (/^\S+$/.test(word) ? word : `"${word}"`)).join(' ');
  return { pid, ppid, bin: exe ?? '', name, cmd };
}

function describe(rows: readonly Row[]): Info[] {
  return rows
    .filter(isListed)
    .map(process.platform === 'win32' ? describeOnWindows : describeOnPosix);
}

async function byPid(pid: number): Promise<Info[]> {
  if (!isPossiblePid(pid)) return [];
  const table = await snapshotAsync({ pids: [pid], include: COLUMNS });
  if (table.size === 0 && !table.complete) identify(pid); // throws if it is hidden
  return describe(table.rows);
}

/**
 * Returns at most one process, as the original does. It takes the first that ss(8) names, which
 * means UDP before TCP, and the highest PID.
 */
async function byPort(port: number): Promise<Info[]> {
  const sockets = await socketsOn(port);
  const udp = sockets.filter(({ protocol, holders }) => protocol === 'udp' && holders);
  const holders = holdersOf(udp.length > 0 ? udp : sockets).sort((a, b) => b.pid - a.pid);
  if (holders.length === 0) return [];
  const table = await snapshotAsync({ pids: holders.map(({ pid }) => pid), include: COLUMNS });
  return describe(holders.flatMap((holder) => table.get(holder) ?? [])).slice(0, 1);
}

function matcher(name: string | RegExp | number, isStrict: boolean): (info: Info) => boolean {
  if (!name) return () => true;
  if (isStrict && typeof name === 'string') {
    const names = process.platform === 'win32' ? [name, `${name}.exe`] : [name];
    return (info) => names.includes(info.name);
  }
  const pattern = new RegExp(typeof name === 'number' ? String(name) : name);
  return (info) => (info.cmd || info.name).search(pattern) >= 0;
}

/**
 * Finds a process by `pid`, the one that listens on a `port`, or by `name` those whose command line
 * matches a regular expression. `true` for `options` is `{ strict: true }`.
 */
async function find(
  by: find.FindMethod,
  value: string | RegExp | number,
  options?: find.FindConfig | boolean,
): Promise<find.ProcessInfo[]> {
  if (by === 'name') {
    const config = typeof options === 'boolean' ? { strict: options } : options;
    const matches = matcher(value, Boolean(optionOf(config, 'strict')));
    const skipped = optionOf(config, 'skipSelf') ? process.pid : undefined;
    const { rows } = await snapshotAsync({ include: COLUMNS });
    return describe(rows).filter((info) => info.pid !== skipped && matches(info));
  }
  if (by !== 'pid' && by !== 'port') {
    throw new Error(`A search is by "name", "pid" or "port". Received "${String(by)}"`);
  }
  if (!/^\d+$/.test(String(value))) {
    throw new Error(`The ${by} must be a whole number. Received ${String(value)}`);
  }
  return (by === 'pid' ? byPid : byPort)(Number(value));
}

declare namespace find {
  /** What to search by. */
  export type FindMethod = 'port' | 'pid' | 'name';
  /** How to search. Nothing is run or logged, so the last three have no effect. */
  export interface FindConfig {
    /** A string must equal the `name`, where it is otherwise a pattern for the `cmd`. */
    strict?: boolean;
    /** Leaves the caller out of a search by name. */
    skipSelf?: boolean;
    logLevel?: 'trace' | 'debug' | 'info' | 'warn' | 'error';
    verbose?: boolean;
    debug?: boolean;
  }
  /** A process. */
  export interface ProcessInfo {
    pid: number;
    ppid: number;
    /** The effective user id. Not on Windows. */
    uid?: number;
    /** The effective group id. Not on Windows. */
    gid?: number;
    /** The last part of `bin`. */
    name: string;
    /** The path with which `cmd` begins, or on Windows the executable. */
    bin?: string;
    /** The arguments, joined by spaces. */
    cmd: string;
  }
  /** The type of the function. */
  export type FindFunction = (
    by: FindMethod,
    value: string | number,
    options?: FindConfig | boolean,
  ) => Promise<ProcessInfo[]>;
  export { find as default };
}

Object.assign(find, { default: find });

export = find;
