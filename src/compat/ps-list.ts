// A drop-in for ps-list 9, and for `require`, which gets the function as it did up to version 7.
import { existsSync } from 'node:fs';
import { totalmem } from 'node:os';
import { basename } from 'node:path';
import { type ProcessTable, type RowWith, snapshotAsync } from '../index.js';
import { dateNow } from '../system/originals.js';
import { optionOf } from './options.js';
import { commandLine, isListed, percentage, shortName } from './ps.js';

const COLUMNS = ['uid', 'cpuTimeMs', 'rssBytes', 'argv', 'exe'] as const;
type Row = RowWith<(typeof COLUMNS)[number]>;

// Each further word that might belong to a path costs a system call.
const MOST_WORDS_IN_PATH = 6;

/** The existing absolute path that a command line starts with, which may be quoted or hold spaces. */
function leadingPath(cmd: string): string {
  const quoted = /^"(\/[^"]+)"/.exec(cmd)?.[1];
  if (quoted) return existsSync(quoted) ? quoted : '';
  if (!cmd.startsWith('/')) return '';
  const words = cmd.split(' ', MOST_WORDS_IN_PATH);
  return words.map((_, last) => words.slice(0, last + 1).join(' ')).find(existsSync) ?? '';
}

function describe(row: Row, now: number, memoryBytes: number): psList.ProcessDescriptor {
  const cmd = commandLine(row);
  const path = (process.platform === 'linux' && row.exe) || leadingPath(cmd);
  return {
    pid: row.pid,
    ppid: row.ppid,
    uid: row.uid ?? undefined,
    cpu: percentage(row.cpuTimeMs, now - row.startTime),
    memory: percentage(row.rssBytes, memoryBytes),
    name: path ? basename(path) : shortName(row),
    path,
    startTime: new Date(Math.floor(Math.min(row.startTime, now) / 1000) * 1000),
    cmd,
  };
}

/**
 * Reads the caller's user's processes. It finds them by `uid` first, so that nobody else's
 * arguments are read.
 */
async function readOwn(): Promise<Row[]> {
  const uid = process.geteuid?.();
  const own = <R extends RowWith<'uid'>>(table: ProcessTable<R>) =>
    table.rows.filter((row) => row.uid === uid);
  const pids = own(await snapshotAsync({ include: ['uid'] })).map(({ pid }) => pid);
  return own(await snapshotAsync({ pids, include: COLUMNS }));
}

/** Lists the running processes, in ascending order of PID. */
async function psList(options?: psList.Options): Promise<psList.ProcessDescriptor[]> {
  if (process.platform === 'win32') {
    const { rows } = await snapshotAsync();
    return rows.filter(isListed).map(({ pid, ppid, name }) => ({ pid, ppid, name }));
  }
  const rows =
    optionOf(options, 'all') === false
      ? await readOwn()
      : (await snapshotAsync({ include: COLUMNS })).rows;
  const now = dateNow();
  const memoryBytes = totalmem();
  return rows.map((row) => describe(row, now, memoryBytes));
}

declare namespace psList {
  /** What `psList` lists. */
  export type Options = {
    /** False leaves out the processes of other users. True by default, and ignored on Windows. */
    readonly all?: boolean;
  };
  /** A process. Windows has only `pid`, `name` and `ppid`. */
  export type ProcessDescriptor = {
    readonly pid: number;
    /** The last part of `path`, or else the system's short name. */
    readonly name: string;
    readonly ppid: number;
    /** The arguments, joined by spaces. */
    readonly cmd?: string;
    /** Percent of one core, averaged over the life of the process. */
    readonly cpu?: number;
    /** Resident memory, as a percentage of the machine's. */
    readonly memory?: number;
    /** The effective user id. */
    readonly uid?: number;
    /** The executable, or `''` if it is not known. */
    readonly path?: string;
    /** In whole seconds. */
    readonly startTime?: Date;
  };
  export { psList as default };
}

Object.assign(psList, { default: psList });

export = psList;
