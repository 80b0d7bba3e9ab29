// A drop-in for pidusage 4.
import { identify, ProcessTableError, type RowWith, snapshot } from '../index.js';
import { dateNow, setTimeout, uptime } from '../system/originals.js';
import { answer, type Callback, nextTurn } from './answer.js';
import { CpuHistory } from './cpu-history.js';
import { optionOf } from './options.js';
import { isPossiblePid, parsePid } from './pids.js';
import { isListed } from './ps.js';

type Row = RowWith<'cpuTimeMs' | 'rssBytes' | 'state'>;

interface Settings {
  keepMs: number;
  /** Follow the original's ps back end, whose first sample is the average since the start. */
  likePs: boolean;
}

const DEFAULT_MAXAGE_MS = 60_000;
// The original drops a sample up to half of `maxage` late, and a poll every `maxage` relies on it.
const MAXAGE_SLACK = 1.5;

const history = new CpuHistory();

function toSettings(options: pidusage.Options | undefined): Settings {
  const given = optionOf(options, 'maxage') ?? optionOf(process.env, 'PIDUSAGE_MAXAGE');
  const maxage = Number.parseFloat(String(given));
  const usePs =
    optionOf(options, 'usePs') ??
    String(optionOf(process.env, 'PIDUSAGE_USE_PS')).toLowerCase() === 'true';
  return {
    keepMs: MAXAGE_SLACK * (Number.isNaN(maxage) ? DEFAULT_MAXAGE_MS : maxage),
    likePs: process.platform === 'darwin' || (process.platform !== 'win32' && usePs === true),
  };
}

/** The rows of those that exist. Throws rather than leave out, or report as idle, one that is hidden. */
function readRows(wanted: number[]): Row[] {
  const pids = wanted.filter(isPossiblePid);
  const table = snapshot({ pids, include: ['cpuTimeMs', 'rssBytes', 'state'] });
  if (!table.complete) for (const pid of pids) if (!table.get(pid)) identify(pid);
  return table.rows.filter((row) => {
    if (row.zombie) return isListed(row);
    if (row.cpuTimeMs !== null && row.rssBytes !== null) return true;
    if (identify(row)?.zombie !== false) return false; // it exited while it was being read
    const message = `The system withholds the usage of process ${row.pid} from this user`;
    throw new ProcessTableError(message, { code: 'EPERM' });
  });
}

/** Not zero only if it is too soon after the first call to tell what a busy process uses. */
function timeToWait(rows: Row[]): number {
  const now = uptime() * 1000;
  return rows.reduce((longest, { startToken, cpuTimeMs, state }) => {
    const waitMs = history.timeToWait(startToken, cpuTimeMs ?? 0, state === 'running', now);
    return Math.max(longest, waitMs);
  }, 0);
}

function toStats(rows: Row[], { keepMs, likePs }: Settings): pidusage.Status[] {
  const now = uptime() * 1000;
  const timestamp = dateNow();
  return rows.map(({ pid, ppid, startToken, startTime, cpuTimeMs, rssBytes }) => {
    const used = cpuTimeMs ?? 0;
    const elapsed = Math.max(timestamp - startTime, 0);
    const first = likePs && elapsed > 0 ? (100 * used) / elapsed : 0;
    const cpu = history.measure(startToken, used, now, keepMs, first);
    return { cpu, memory: rssBytes ?? 0, ctime: Math.round(used), elapsed, timestamp, pid, ppid };
  });
}

async function measure(pids: number[], settings: Settings) {
  // The read is synchronous, so that its time is known exactly. This keeps a loop of calls from
  // starving the event loop.
  await nextTurn();
  const unique = [...new Set(pids)];
  let rows = readRows(unique);
  for (let waitMs = timeToWait(rows); waitMs > 0; waitMs = timeToWait(rows)) {
    await new Promise((resolve) => setTimeout(resolve, Math.ceil(waitMs)));
    rows = readRows(unique);
  }
  const stats = toStats(rows, settings);
  const marksMissing = process.platform === 'linux' && !settings.likePs && unique.length > 1;
  if (stats.length === 0 && !marksMissing) {
    throw Object.assign(new Error('No matching pid found'), { code: 'ENOENT' });
  }
  const byPid: Record<number, pidusage.Status | null> = {};
  if (marksMissing) for (const pid of unique) byPid[pid] = null;
  for (const stat of stats) byPid[stat.pid] = stat;
  return byPid;
}

function refusal(pids: number[]): Error | undefined {
  if (pids.length === 0) return new TypeError('You must provide at least one pid');
  if (pids.every((pid) => pid >= 0)) return undefined;
  return new TypeError('One of the pids provided is invalid');
}

/** Calls back with the CPU and memory use of a process. */
function pidusage(
  pid: number | string,
  callback: (error: Error | null, stats: pidusage.Status) => void,
): void;
/** Calls back with the CPU and memory use of a process. */
function pidusage(
  pid: number | string,
  options: pidusage.Options | object,
  callback: (error: Error | null, stats: pidusage.Status) => void,
): void;
/** Calls back with the use of each process, by PID. On Linux a missing one is null. */
function pidusage(
  pids: readonly (number | string)[],
  callback: (error: Error | null, stats: { [pid: string]: pidusage.Status }) => void,
): void;
/** Calls back with the use of each process, by PID. On Linux a missing one is null. */
function pidusage(
  pids: readonly (number | string)[],
  options: pidusage.Options | object,
  callback: (error: Error | null, stats: { [pid: string]: pidusage.Status }) => void,
): void;
/** The CPU and memory use of a process. */
function pidusage(
  pid: number | string,
  options?: pidusage.Options | object,
): Promise<pidusage.Status>;
/** The CPU and memory use of each process, by PID. On Linux a missing one is null. */
function pidusage(
  pids: readonly (number | string)[],
  options?: pidusage.Options | object,
): Promise<{ [pid: string]: pidusage.Status }>;
function pidusage(target: unknown, second?: object, third?: Callback): unknown {
  const [options, callback] =
    typeof second === 'function' ? [undefined, second as Callback] : [second, third];
  const isList = Array.isArray(target);
  const pids = Array.from(isList ? target : [target], parsePid);
  const work = async () => {
    const byPid = await measure(pids, toSettings(options));
    return isList ? byPid : Object.values(byPid)[0];
  };
  return answer(refusal(pids), work, callback);
}

declare namespace pidusage {
  /** Any other option is accepted and has no effect. */
  interface Options {
    /** How many milliseconds a sample is kept for. `PIDUSAGE_MAXAGE`, or else 60000. */
    maxage?: number;
    /** Runs no ps, but answers as the original does with it. `PIDUSAGE_USE_PS`, or else false. */
    usePs?: boolean;
  }
  /** What a process uses. */
  interface Status {
    /** Percent of one core, since the previous call for this process. */
    cpu: number;
    /** Resident bytes. */
    memory: number;
    ppid: number;
    pid: number;
    /** Milliseconds of user and system time. */
    ctime: number;
    /** Milliseconds since the process started. */
    elapsed: number;
    /** Epoch milliseconds. */
    timestamp: number;
  }
  /** Forgets every sample. */
  function clear(): void;
}

pidusage.clear = () => history.clear();

export = pidusage;
