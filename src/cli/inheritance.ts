// What `run` hands on from its caller to the command, and back. Node has decoded the arguments and
// the variables as UTF-8, and would close most descriptors, so they are read again from the system.
// biome-ignore-all lint/style/noRestrictedImports: the public API takes only text, as `spawn` does
import { signalNumber } from '../core/signals.js';
import { VERBATIM, type Verbatim } from '../core/verbatim.js';
import type { SpawnTreeOptions } from '../index.js';
import { loadAddon } from '../system/load.js';
import { callNative } from '../system/native-errors.js';

const isWindows = process.platform === 'win32';

/** A block in which a NUL follows every string, with one character for each byte. */
function stringsIn(block: Buffer): string[] {
  return block.toString('latin1').split('\0').slice(0, -1);
}

/** `words` are the last of our own arguments. */
function bytesOf(words: readonly string[], ownArguments: Buffer): string[] {
  const given = stringsIn(ownArguments).slice(-words.length);
  return words.map((word, index) => {
    const bytes = Buffer.from(given[index] ?? '', 'latin1');
    // Node's --title writes over the arguments.
    return (bytes.toString() === word ? bytes : Buffer.from(word)).toString('latin1');
  });
}

/** Options that give the command `words` all that we were given. Call it before opening anything. */
export function inheritance(words: readonly string[]): SpawnTreeOptions {
  if (isWindows) return { stdio: 'inherit' };
  const addon = loadAddon();
  // Node and Bun mark what they inherit close-on-exec. Deno does not, and has files of its own open.
  const mayBeMarked = !process.versions.deno;
  const descriptors = new Set([
    0,
    1,
    2,
    ...callNative(() => addon.inheritedDescriptors(mayBeMarked)),
  ]);
  const stdio = Array.from({ length: Math.max(...descriptors) + 1 }, (_, fd) =>
    descriptors.has(fd) ? fd : ('ignore' as const),
  );
  const verbatim: Verbatim = {
    argv: bytesOf(
      words,
      callNative(() => addon.ownArguments()),
    ),
    variables: stringsIn(addon.ownEnvironment()),
    nonBlocking: [0, 1, 2].filter((fd) => addon.isNonBlocking(fd)),
  };
  return Object.assign({ stdio }, { [VERBATIM]: verbatim });
}

/**
 * Ends proctable by the signal that ended the command, once its output is written. The caller can
 * tell that from an exit with 128+n: a shell abandons its script at Ctrl-C only for a real SIGINT.
 */
export function dieOf(signal: NodeJS.Signals): void {
  if (!isWindows) process.once('exit', () => loadAddon().dieOf(signalNumber(signal)));
}
