import { writeSync } from 'node:fs';
import { codeOf, Exit, Failure } from '../failure.js';
import { escapeText } from './escape.js';
import { reasonOf } from './format.js';
import { terminal } from './terminal.js';

// Windows has its own words for a pipe whose reader has left.
const READER_LEFT = ['EPIPE', 'ECONNRESET', 'EOF'];

const CHUNK_LENGTH = 64 * 1024;

function write(stream: NodeJS.WriteStream, bytes: Buffer): Promise<Error | null | undefined> {
  // The callback gets the error. Unheard, the event would end the program with a stack.
  if (stream.listenerCount('error') === 0) stream.on('error', () => undefined);
  return new Promise((resolve) => stream.write(bytes, resolve));
}

/**
 * Writes what the descriptor takes without a stream, and returns the rest. Node's stream would make
 * a pipe non-blocking for every process that shares it.
 */
function writeAtOnce(fd: 1 | 2, text: string): Buffer {
  const bytes = Buffer.from(text);
  if (process.platform === 'win32' || terminal(fd)) return bytes;
  try {
    return bytes.subarray(writeSync(fd, bytes));
  } catch {
    return bytes; // the stream waits for room, or meets the same error
  }
}

async function writeChunk(text: string): Promise<boolean> {
  const rest = writeAtOnce(1, text);
  const error = rest.length > 0 && (await write(process.stdout, rest));
  if (!error) return true;
  if (READER_LEFT.includes(codeOf(error) ?? '')) return false;
  throw new Failure(Exit.unknown, `cannot write the output: ${reasonOf(error)}`);
}

/**
 * Writes lines to stdout as fast as its reader takes them, so the whole is never one string. False
 * if the reader has left, as `head` does, which is no failure.
 */
export async function print(lines: Iterable<string>, lineEnd = '\n'): Promise<boolean> {
  let chunk = '';
  for (const line of lines) {
    chunk += line + lineEnd;
    if (chunk.length < CHUNK_LENGTH) continue;
    if (!(await writeChunk(chunk))) return false;
    chunk = '';
  }
  return chunk === '' || writeChunk(chunk);
}

/** If this fails there is nobody to tell. */
export function printToStderr(text: string): void {
  const rest = writeAtOnce(2, text);
  if (rest.length > 0) void write(process.stderr, rest);
}

export function complain(message: string, hint?: string): void {
  const lines = hint === undefined ? [message] : [message, hint];
  printToStderr(`proctable: ${lines.map(escapeText).join('\n')}\n`);
}
