import type { Command } from '../command.js';
import { Exit } from '../failure.js';
import { TARGET_HELP } from '../help.js';
import { parseArguments } from '../input/arguments.js';
import { oneTarget, pinPresent, TARGET_OPTIONS } from '../input/targets.js';
import { print } from '../output/streams.js';

const help = `\
Usage: proctable token <pid>

Print the start token of a process. A PID is handed out again, but a token names
one process for good, so it is the thing to keep in a PID file.

${TARGET_HELP}

Examples:
  server & proctable token $! > server.pid
  proctable kill --pidfile server.pid

Exit status: 1 if there is no such process.`;

async function run(args: string[]): Promise<number> {
  const row = pinPresent(oneTarget(parseArguments(args, TARGET_OPTIONS)));
  await print([row.startToken]);
  return Exit.ok;
}

export const tokenCommand: Command = {
  summary: 'print a token that names a process for good, unlike its PID',
  help,
  run,
};
