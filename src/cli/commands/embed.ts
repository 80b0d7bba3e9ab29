import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buildsIn, embeddedText, HEADER } from '../../embed/pack.js';
import type { Command } from '../command.js';
import { Exit, Failure, messageOf } from '../failure.js';
import { parseArguments } from '../input/arguments.js';
import { badValue } from '../input/values.js';
import { quote } from '../output/escape.js';

const help = `\
Usage: proctable embed --out FILE [--target TARGET]...

Write a JavaScript file that holds proctable's native binaries. A program that
imports it before its first call can ship as one bundle or one executable.

Options:
      --out FILE       the file to write
      --target TARGET  a system to run on, such as linux-x64, linux-arm64-musl,
                       darwin-arm64 or win32-x64; by default, all in the package

Examples:
  proctable embed --out src/binaries.cjs
  proctable embed --out src/binaries.cjs --target linux-x64 --target win32-x64`;

const OPTIONS = {
  out: { read: (text: string) => text, once: true },
  target: { read: (text: string) => text, multiple: true },
} as const;

/** A slip such as `--out app.js` must not cost the user their program. */
function checkReplaceable(path: string): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (
    !stats?.isFile() ||
    stats.size === 0 ||
    readFileSync(path, 'utf8').trimStart().startsWith(HEADER)
  )
    return;
  const message = `${quote(path)} exists, and was not written by this command`;
  throw new Failure(Exit.usage, message, 'Remove it, or choose another name.');
}

async function run(args: string[]): Promise<number> {
  const { values, operands } = parseArguments(args, OPTIONS);
  if (operands.length > 0) throw new Failure(Exit.usage, `unexpected ${quote(operands[0])}`);
  if (!values.out) throw new Failure(Exit.usage, '--out FILE is needed');

  const home = join(__dirname, '..');
  const builds = buildsIn(home);
  const held = [...builds.keys()];
  if (held.length === 0) throw new Failure(Exit.unknown, `${quote(home)} holds no binaries`);
  const unknown = values.target?.find((target) => !builds.has(target));
  if (unknown !== undefined) throw badValue('--target', `one of ${held.join(', ')}`, unknown);
  for (const target of held) if (values.target?.includes(target) === false) builds.delete(target);

  const text = embeddedText(home, builds);
  try {
    checkReplaceable(values.out);
    mkdirSync(dirname(values.out), { recursive: true });
    writeFileSync(values.out, text);
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new Failure(Exit.unknown, `cannot write ${quote(values.out)}: ${messageOf(error)}`);
  }
  return Exit.ok;
}

export const embedCommand: Command = {
  summary: 'write the native binaries into a file, for a one-file program',
  help,
  run,
};
