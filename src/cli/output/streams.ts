import { writeSync } from 'node:fs';
import { codeOf, Exit, Failure } from '../failure.js';
import { escapeText } from './escape.js';
import { reasonOf } from './format.js';
import { terminal } from './terminal.js';

// Windows has its own words for a pipe whose reader has left.
const READER_LEFT = ['EPIPE', 'ECONNRESET', 'EOF'];

function write(
  stream: NodeJS.WriteStream,
  text: string | Buffer,
): Promise<Error | null | undefined> {
  // The callback gets the error. Unheard, the event would end the program with a stack.
  if (stream.listenerCount('error') === 0) stream.on('error', () => undefined);
  return new Promise((resolve) => stream.write(text, resolve));
}

/** Writes what stdout takes without a stream, and returns the rest. */
function writeAtOnce(bytes: Buffer): Buffer {
  if (process.platform === 'win32' || terminal()) return bytes;
  try {
    return bytes.subarray(writeSync(1, bytes));
  } catch {
    return bytes; // the stream waits for room, or meets the same error
  }
}

/** Writes to stdout. False if the reader has left, as `head` does, which is no failure. */
export async function print(lines: readonly string[]): Promise<boolean> {
  if (lines.length === 0) return true;
  const rest = writeAtOnce(Buffer.from(`${lines.join('\n')}\n`));
  const error = rest.length > 0 && (await write(process.stdout, rest));
  if (!error) return true;
  if (READER_LEFT.includes(codeOf(error) ?? '')) return false;
  throw new Failure(Exit.unknown, `cannot write the output: ${reasonOf(error)}`);
}

/** If this fails there is nobody to tell. */
export function printToStderr(text: string): void {
  void write(process.stderr, text);
}

export function complain(message: string, hint?: string): void {
  const lines = hint === undefined ? [message] : [message, hint];
  printToStderr(`proctable: ${lines.map(escapeText).join('\n')}\n`);
}
