// What the text of a PID file says, whichever shell, editor or daemon wrote it.
import { hostname } from 'node:os';
import { Exit, Failure } from '../failure.js';
import { quote } from '../output/escape.js';
import { isPid, looksLikeToken, PID_RANGE, pidOfToken } from './ids.js';
import { type Moment, readTime, timesIn } from './stated-time.js';

/** A PID or a token. */
export type Id = number | string;

/** One process that a file names. */
export interface Saved {
  id: Id;
  /** In a saved tree, its group and session, in which a kill looks for its orphans. */
  pgid?: number;
  sid?: number;
}

export interface Content {
  /** One process, unless the file is a saved tree. */
  saved: Saved[];
  isTree: boolean;
  /** What the lines after the first name, if every one of them is a PID or a token. */
  further: Id[];
  /** When the file says that its process started. */
  stated: Moment[];
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Drops white space and byte-order marks, and the NUL or Ctrl-Z with which C and DOS end a text. */
function tidy(text: string): string {
  let end = text.length;
  while (end > 0 && '\0\x1a \t\r\n'.includes(text.charAt(end - 1))) end--;
  return text.slice(0, end).trim();
}

function parsePid(value: unknown): number {
  const pid = typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value;
  if (isPid(pid)) return pid;
  throw new Error(`${quote(value)} is not a PID, which is a whole number ${PID_RANGE}`);
}

function parseLine(line: string): Id {
  const word = /^"(.*)"$/.exec(line)?.[1] ?? line; // cmd.exe's echo keeps the quotes
  if (/^-?\d+$/.test(word)) return parsePid(word);
  if (pidOfToken(word)) return word;
  if (looksLikeToken(word)) {
    throw new Error(`the token ${quote(word)} is damaged, or from a newer version`);
  }
  throw new Error(`its first line, ${quote(line)}, is not a PID, a token or JSON`);
}

/** A lock on a shared disk may be another machine's, where the PID means another process. */
function checkHost(host: string, pid: unknown): void {
  const here = hostname();
  if (host.toLowerCase() === here.toLowerCase()) return;
  const message = `its process ${pid} is on the host ${quote(host)}, and this is ${quote(here)}`;
  const hint = 'Run the command there. If that is another name of this host, give the PID instead.';
  throw new Failure(Exit.usage, message, hint);
}

/** The PID in `PID HOST`, which is what git writes to gc.pid. Undefined for any other line. */
function pidOnHost(line: string): number | undefined {
  const [, pid, host] = /^(\d+)[ \t]+(\S+)$/.exec(line) ?? [];
  // Without a letter it is more likely a second PID, or a port.
  if (host === undefined || (!/[a-z]/i.test(host) && host !== hostname())) return undefined;
  checkHost(host, pid);
  return parsePid(pid);
}

function parseFurther(lines: string[]): Id[] {
  try {
    return lines.map(parseLine);
  } catch {
    return []; // they are other data, such as a folder or a command line
  }
}

function parseLines(line: string, rest: string[]): Content {
  // PostgreSQL's locks go on with the data folder and the start time.
  const [folder = '', time = ''] = rest;
  const isPostgres = /^([/\\]|[a-z]:[/\\])/i.test(folder);
  const stated = isPostgres && /^\d{10}$/.test(time) ? [readTime(time, 'start time')] : [];

  // In single-user mode PostgreSQL negates its PID. To kill(1) that is a group, and -1 is everyone.
  const negated = /^-\d+$/.test(line) ? -Number(line) : 0;
  if (negated > 1 && !isPostgres) {
    const hint = `For that process give ${negated}, and for its group use kill --group ${negated}.`;
    throw new Failure(Exit.usage, `${quote(line)} is not a PID: it is negative`, hint);
  }
  const id = negated > 1 ? parsePid(negated) : (pidOnHost(line) ?? parseLine(line));
  return { saved: [{ id }], isTree: false, further: parseFurther(rest), stated };
}

function notOurToken({ pid, startToken }: Record<string, unknown>): Failure {
  const message = `its "startToken", ${quote(startToken)}, is not a token of proctable's`;
  const hint = isPid(Number(pid))
    ? `If 'proctable list ${Number(pid)}' shows the process that you mean, give that PID instead.`
    : 'Give the PID instead, or find the process with a selector such as --name.';
  return new Failure(Exit.usage, message, hint);
}

function parseRef(ref: unknown): Id {
  if (!isRecord(ref) || !('pid' in ref || 'startToken' in ref)) {
    throw new Error('its JSON is not an object with "pid" or "startToken", nor a saved tree');
  }
  if (!('startToken' in ref)) return parsePid(ref.pid);
  const { startToken } = ref;
  const pid = typeof startToken === 'string' ? pidOfToken(startToken) : undefined;
  if (!pid) throw notOurToken(ref);
  if ('pid' in ref && parsePid(ref.pid) !== pid) {
    throw new Error(`its "pid" is ${ref.pid}, but its "startToken" is of process ${pid}`);
  }
  return startToken as string;
}

function parseLock(lock: unknown): Content {
  const id = parseRef(lock);
  const content = { saved: [{ id }], isTree: false, further: [] };
  if (typeof id !== 'number') return { ...content, stated: [] };
  const fields = lock as Record<string, unknown>;
  const host = fields.hostname;
  // A server may keep there the address on which it listens.
  const isMachine = typeof host === 'string' && /^(?!localhost$)[^:]*[a-z][^:]*$/i.test(host);
  if (isMachine) checkHost(host, id);
  return { ...content, stated: timesIn(fields) };
}

function parseRow(row: unknown): Saved {
  const id = parseRef(row);
  // Other tools list processes as arrays of objects too, and those are not ours to kill.
  if (typeof id === 'number') throw new Error(`its row of process ${id} has no "startToken"`);
  const { pgid, sid } = row as Record<string, unknown>;
  return { id, ...(isPid(pgid) && { pgid }), ...(isPid(sid) && { sid }) };
}

/** The rows of `JSON.stringify(tree)`, or of a table such as `proctable tree --json` prints. */
function rowsIn(json: unknown): unknown[] | undefined {
  if (Array.isArray(json)) return json;
  if (!isRecord(json) || 'pid' in json || 'startToken' in json) return undefined;
  if (!Array.isArray(json.rows)) return undefined;
  if (json.version === 1) return json.rows;
  throw new Error(`its table has "version" ${quote(json.version)}, and only 1 can be read`);
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Throws an error that names the cause. */
export function parseContent(content: string): Content {
  const text = tidy(content);
  const [line, ...rest] = (text.match(/[^\r\n]+/g) ?? []).map(tidy).filter(Boolean);
  if (line === undefined) throw new Error('it is empty');
  if (text.slice(0, 2).includes('\0')) {
    const message = 'it seems to be UTF-16 without a byte-order mark, or UTF-32';
    throw new Failure(Exit.usage, message, 'Save it as UTF-8.');
  }
  if (!/^[{[]/.test(line)) return parseLines(line, rest);
  // Further lines may follow one line of JSON, or indented JSON up to its closing bracket.
  const indented = text.slice(0, text.search(/\n[}\]]/) + '\n}'.length);
  const json = parseJson(text) ?? parseJson(line) ?? parseJson(indented);
  if (json === undefined) throw new Error('it is not valid JSON');
  const rows = rowsIn(json);
  if (!rows) return parseLock(json);
  if (rows.length === 0) throw new Error('its saved tree has no processes');
  return { saved: rows.map(parseRow), isTree: true, further: [], stated: [] };
}
