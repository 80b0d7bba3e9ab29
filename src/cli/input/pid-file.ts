// Reads a PID file, whichever shell, editor or daemon wrote it.
import { closeSync, constants, fstatSync, openSync, readSync, type Stats, statSync } from 'node:fs';
import { describe, isRecord, MAX_PID } from '../../core/checks.js';
import { parseToken } from '../../core/token.js';
import { Exit, Failure } from '../failure.js';
import { reasonOf } from '../output/format.js';

const MOST_BYTES = 64 * 1024;

// A start time and a file's time come from different clocks, and FAT rounds down to 2 s.
const CLOCK_SLACK_MS = 1000;
const COARSE_FILE_TIME_MS = 2000;

export interface PidFile {
  /** A PID or a token. */
  id: number | string;
  /** A process that started after this time cannot be the one that the file means. */
  latestStart: number;
}

function checkKind(stats: Stats): void {
  if (stats.isFile()) return;
  if (stats.isDirectory()) throw new Error('it is a directory');
  const kind = stats.isFIFO() ? 'pipe' : stats.isSocket() ? 'socket' : 'device';
  throw new Error(`it is a ${kind}, not a regular file`);
}

function load(path: string): { bytes: Buffer; writtenAt: number } {
  // Merely opening a pipe can block, and opening a device can act on it. The flags and the second
  // check are for a file that is swapped in between.
  checkKind(statSync(path));
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  try {
    // Before the read: a file that is rewritten meanwhile must not lend its time to the old PID.
    const stats = fstatSync(fd);
    checkKind(stats);
    const bytes = Buffer.alloc(MOST_BYTES + 1);
    for (let size = 0; size <= MOST_BYTES; ) {
      const count = readSync(fd, bytes, size, bytes.length - size, null);
      if (count === 0) return { bytes: bytes.subarray(0, size), writtenAt: stats.mtimeMs };
      size += count;
    }
    throw new Error('it is too large, at over 64 KB');
  } finally {
    closeSync(fd);
  }
}

/** Windows PowerShell's `>` writes UTF-16. Without a mark, the zero half of ASCII gives it away. */
function decode(bytes: Buffer): string {
  const [first, second] = bytes;
  const isBig = (first === 0xfe && second === 0xff) || (first === 0 && Boolean(second));
  const isLittle = (first === 0xff && second === 0xfe) || (Boolean(first) && second === 0);
  if (!isBig && !isLittle) return bytes.toString('utf8');
  if (bytes.length % 2 !== 0) throw new Error('it is UTF-16 that ends in half a character');
  return (isBig ? bytes.swap16() : bytes).toString('utf16le');
}

/** Drops white space and marks, and the NUL or Ctrl-Z with which C and DOS end a text. */
function tidy(text: string): string {
  let end = text.length;
  while (end > 0 && '\0\x1a \t\r\n'.includes(text.charAt(end - 1))) end--;
  return text.slice(0, end).trim();
}

function parsePid(value: unknown): number {
  const pid = typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value;
  if (typeof pid === 'number' && Number.isInteger(pid) && pid >= 1 && pid <= MAX_PID) return pid;
  throw new Error(`${describe(value)} is not a PID, which is a whole number from 1 to ${MAX_PID}`);
}

function parseLine(line: string): number | string {
  const word = /^"(.*)"$/.exec(line)?.[1] ?? line; // cmd.exe's echo keeps the quotes
  if (/^-?\d+$/.test(word)) return parsePid(word);
  if (parseToken(word)) return word;
  if (/^pt\d+:/.test(word)) {
    throw new Error(`the token ${describe(word)} is damaged, or from a newer version`);
  }
  throw new Error(`its first line, ${describe(line)}, is not a PID, a token or JSON`);
}

function parseRef(ref: unknown): number | string {
  if (!isRecord(ref) || !('pid' in ref || 'startToken' in ref)) {
    throw new Error('its JSON is not an object with "pid" or "startToken"');
  }
  if (!('startToken' in ref)) return parsePid(ref.pid);
  const { startToken } = ref;
  const token = typeof startToken === 'string' ? parseToken(startToken) : undefined;
  if (!token) throw new Error(`its "startToken", ${describe(startToken)}, is not a token`);
  if ('pid' in ref && parsePid(ref.pid) !== token.pid) {
    throw new Error(`its "pid" is ${ref.pid}, but its "startToken" is of process ${token.pid}`);
  }
  return startToken as string;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function parse(content: string): number | string {
  const text = tidy(content);
  if (text === '') throw new Error('it is empty');
  const line = tidy(text.split(/[\r\n]/, 1)[0] as string);
  if (!/^[{[]/.test(line)) return parseLine(line);
  // Further lines may follow one line of JSON, or an indented object up to its closing brace.
  const indented = text.slice(0, text.indexOf('\n}') + '\n}'.length);
  const json = parseJson(text) ?? parseJson(line) ?? parseJson(indented);
  if (json === undefined) throw new Error('it is not valid JSON');
  return parseRef(json);
}

export function readPidFile(path: string): PidFile {
  try {
    const { bytes, writtenAt } = load(path);
    const slack = CLOCK_SLACK_MS + (writtenAt % 1000 === 0 ? COARSE_FILE_TIME_MS : 0);
    return { id: parse(decode(bytes)), latestStart: writtenAt + slack };
  } catch (error) {
    throw new Failure(Exit.usage, `cannot use the PID file "${path}": ${reasonOf(error)}`);
  }
}
