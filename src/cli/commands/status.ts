import { type ProcessStatus, ProcessTableError, status } from '../../index.js';
import type { Command } from '../command.js';
import { Exit, Failure } from '../failure.js';
import { TARGET_HELP } from '../help.js';
import { parseArguments } from '../input/arguments.js';
import { type Named, oneTarget, pin, TARGET_OPTIONS } from '../input/targets.js';
import { complain, print } from '../output/streams.js';

const help = `\
Usage: proctable status <target>

Print one word for what has become of the target, and exit with its status:
  alive    0  it is running
  zombie   1  it has exited, and its parent has yet to collect it
  gone     1  it has exited
  reused   1  it has exited, and another process has its PID
  foreign  3  its token is from another namespace, such as a container's
  unknown  3  the token or the process cannot be read, or the process is
              younger than its PID file

${TARGET_HELP}

Examples:
  proctable status --pidfile server.pid > /dev/null && echo 'already running'`;

const EXITS: Record<ProcessStatus, number> = {
  alive: Exit.ok,
  zombie: Exit.no,
  gone: Exit.no,
  reused: Exit.no,
  foreign: Exit.unknown,
  unknown: Exit.unknown,
};

function statusOf(named: Named): ProcessStatus {
  try {
    return status(pin(named).target);
  } catch (error) {
    if (error instanceof Failure) {
      complain(error.message, error.hint);
      return 'unknown';
    }
    if (!(error instanceof ProcessTableError)) throw error;
    const answer = status(named.id) === 'foreign' ? 'foreign' : 'unknown';
    complain(error.message);
    return answer;
  }
}

async function run(args: string[]): Promise<number> {
  const answer = statusOf(oneTarget(parseArguments(args, TARGET_OPTIONS)));
  await print([answer]);
  return EXITS[answer];
}

export const statusCommand: Command = { summary: 'say whether a process is alive', help, run };
