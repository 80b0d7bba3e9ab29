// Reads a PID file, or the standard input in place of one.
import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readlinkSync,
  readSync,
  type Stats,
  statSync,
} from 'node:fs';
import { codeOf, Exit, Failure } from '../failure.js';
import { quote } from '../output/escape.js';
import { reasonOf } from '../output/format.js';
import { type Content, parseContent } from './pid-text.js';

const MOST_BYTES = 64 * 1024;
const MOST_TREE_BYTES = 16 * 1024 * 1024;
const RETRY_MS = 10;

// A start time and a file's time come from different clocks, and FAT rounds down to 2 s.
const CLOCK_SLACK_MS = 1000;
const COARSE_FILE_TIME_MS = 2000;

// Windows PowerShell's `>` writes UTF-16.
const ENCODINGS = ['utf-16le', 'utf-16be', 'utf-8'];

export interface PidFile extends Content {
  /** What messages call it. */
  source: string;
  /** A process that started after this time cannot be one that the file means. */
  latestStart: number;
}

interface Loaded {
  bytes: Buffer;
  /** Infinity for a pipe, whose content has no age. */
  writtenAt: number;
}

function checkKind(stats: Stats): void {
  if (stats.isFile()) return;
  if (stats.isDirectory()) throw new Error('it is a directory');
  const kind = stats.isFIFO() ? 'pipe' : stats.isSocket() ? 'socket' : 'device';
  const hint = kind === 'pipe' ? 'To read from a pipe, use --pidfile -.' : undefined;
  throw new Failure(Exit.usage, `it is a ${kind}, not a regular file`, hint);
}

/** Some locks, such as Chromium's, are a link that keeps their data in its text and leads nowhere. */
function checkLink(path: string): void {
  if (!lstatSync(path).isSymbolicLink() || statSync(path, { throwIfNoEntry: false })) return;
  const message = `it is a symbolic link to ${quote(readlinkSync(path))}, which does not exist`;
  throw new Failure(Exit.usage, message, 'If that text holds the PID, give the PID instead.');
}

/** Zero at the end. */
function readSome(fd: number, buffer: Buffer): number {
  for (;;) {
    try {
      return readSync(fd, buffer);
    } catch (error) {
      if (codeOf(error) === 'EOF') return 0; // how a pipe ends on Windows
      if (codeOf(error) !== 'EAGAIN') throw error;
      // Another program has made our standard input non-blocking.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS);
    }
  }
}

function load(fd: number): Loaded {
  // Before the read: a file that is rewritten meanwhile must not lend its time to the old PID.
  const stats = fstatSync(fd);
  const writtenAt = stats.isFile() ? stats.mtimeMs : Number.POSITIVE_INFINITY;
  const buffer = Buffer.allocUnsafe(MOST_TREE_BYTES + 1);
  for (let size = 0; size <= MOST_TREE_BYTES; ) {
    const count = readSome(fd, buffer.subarray(size));
    if (count === 0) return { bytes: buffer.subarray(0, size), writtenAt };
    size += count;
  }
  throw new Error('it is too large, at over 16 MB');
}

function loadFile(path: string): Loaded {
  checkLink(path);
  // Merely opening a pipe can block, and opening a device can act on it. The flags and the second
  // check are for a file that is swapped in between.
  checkKind(statSync(path));
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  try {
    checkKind(fstatSync(fd));
    return load(fd);
  } finally {
    closeSync(fd);
  }
}

/**
 * A PID, a token and JSON all begin with ASCII, and do so in the right encoding only. Keeping just
 * the ASCII bytes would not do: in UTF-16, half of another character can be a digit or a quote.
 */
function decode(bytes: Buffer): string {
  const texts = ENCODINGS.map((encoding) => new TextDecoder(encoding).decode(bytes));
  return texts.find((text) => /^\s*([!-~]|$)/.test(text)) ?? (texts.at(-1) as string);
}

/** The path `-` is the standard input. */
export function readPidFile(path: string): PidFile {
  const source = path === '-' ? 'the standard input' : `the PID file "${path}"`;
  try {
    const { bytes, writtenAt } = path === '-' ? load(0) : loadFile(path);
    const content = parseContent(decode(bytes));
    if (!content.isTree && bytes.length > MOST_BYTES) {
      throw new Error('it is too large, at over 64 KB');
    }
    const slack = CLOCK_SLACK_MS + (writtenAt % 1000 === 0 ? COARSE_FILE_TIME_MS : 0);
    return { ...content, source, latestStart: writtenAt + slack };
  } catch (error) {
    const hint = error instanceof Failure ? error.hint : undefined;
    throw new Failure(Exit.usage, `cannot use ${source}: ${reasonOf(error)}`, hint);
  }
}
