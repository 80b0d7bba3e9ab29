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
// @ts-expect-error TS1479: it is an ES module, which the build bundles into our CommonJS
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { codeOf, Exit, Failure } from '../failure.js';
import { quote } from '../output/escape.js';
import { reasonOf } from '../output/format.js';
import { type Content, parseContent } from './pid-text.js';
import type { Moment } from './stated-time.js';

const MOST_BYTES = 64 * 1024;
const MOST_TREE_BYTES = 16 * 1024 * 1024;
const RETRY_MS = 10;

export interface PidFile extends Omit<Content, 'stated'> {
  /** What messages call it. */
  source: string;
  /** The process that the file means had started by this time. */
  latestStart: Moment;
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

/** Returns the number of bytes read, which is zero at the end of the input. */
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

/** The path `-` is the standard input. */
export function readPidFile(path: string): PidFile {
  const source = path === '-' ? 'the standard input' : `the PID file "${path}"`;
  try {
    const { bytes, writtenAt } = path === '-' ? load(0) : loadFile(path);
    // Windows PowerShell's `>` writes UTF-16, with a byte-order mark.
    const { stated, ...content } = parseContent(legacyHookDecode(bytes));
    if (!content.isTree && bytes.length > MOST_BYTES) {
      throw new Error('it is too large, at over 64 KB');
    }
    // A heartbeat or a copy renews the file's own time, but not one that the file states.
    const latestStart = stated.reduce((a, b) => (b.epochMs <= a.epochMs ? b : a), {
      epochMs: writtenAt,
      description: 'the file was written',
    });
    return { ...content, source, latestStart };
  } catch (error) {
    const hint = error instanceof Failure ? error.hint : undefined;
    throw new Failure(Exit.usage, `cannot use ${source}: ${reasonOf(error)}`, hint);
  }
}
