import { once } from 'node:events';
import { constants } from 'node:os';
// biome-ignore lint/style/noRestrictedImports: the key of a field that is not public
import { CUT_SHORT, type CutShort } from '../../core/report.js';
import {
  ProcessTreeKillError,
  type SpawnedTree,
  type SpawnTreeOptions,
  spawnTree,
  type TreeResult,
} from '../../index.js';
import type { Command } from '../command.js';
import { codeOf, Exit, Failure } from '../failure.js';
import { DURATION_HELP } from '../help.js';
import { dieOf, inheritance } from '../inheritance.js';
import { parseArguments } from '../input/arguments.js';
import { asLimit, readCount, readSize } from '../input/limits.js';
import { readSignal } from '../input/signals.js';
import { DEFAULT_GRACE_MS, readDuration } from '../input/values.js';
import { stopWithCommand } from '../job-control.js';
import { quote } from '../output/escape.js';
import { countProcesses, formatBytes, formatDuration, reasonOf } from '../output/format.js';
import { failureOf } from '../output/kill-report.js';
import { complain } from '../output/streams.js';
import { hasTerminal, Relay } from '../relay.js';

const help = `\
Usage: proctable run [options] -- <command> [argument...]

Run a command, and leave nothing of it behind. When it exits or times out, or
proctable is told to stop or is killed, all that it started gets SIGTERM, and
SIGKILL after the grace. No shell is involved.

Ctrl-C reaches the command once, and gives it the grace to exit by itself. A
second Ctrl-C kills everything at once. SIGHUP, SIGQUIT, SIGUSR1 and SIGUSR2
from a program go to the command alone, and end nothing by themselves.

Options:
      --timeout DURATION  stop it after this long; default: 0, which is never
  -s, --signal SIGNAL     what to send in place of SIGTERM, such as INT
      --grace DURATION    how long processes have to exit; default: 5s
      --linger DURATION   how long what it leaves busy has to finish, once its
                          own output has been passed on; default: 5s
      --max-memory SIZE   stop it if all its processes together use more, as in
                          512M or 2G; default: no limit
      --max-cpu DURATION  the same for CPU time
      --max-processes N   the same for the number of its processes

${DURATION_HELP}

Examples:
  proctable run --timeout 10m -- npm test
  proctable run --max-memory 2G -- npm run build
  proctable run --grace 30s -- sh -c 'database & server'

Exit status: that of the command, or, as for timeout(1):
  124    a time-out or a limit     126    it cannot be executed
  125    proctable itself failed   127    it was not found
  128+n  signal n ended it`;

const OPTIONS = {
  timeout: { read: readDuration },
  signal: { read: readSignal, short: 's' },
  grace: { read: readDuration },
  linger: { read: readDuration },
  'max-memory': { read: asLimit(readSize) },
  'max-cpu': { read: asLimit(readDuration) },
  'max-processes': { read: asLimit(readCount) },
} as const;

const EXCESSES = {
  footprintBytes: (most: number) => `used more than ${formatBytes(most)} of memory`,
  cpuTimeMs: (most: number) => `used more than ${formatDuration(most)} of CPU time`,
  processes: (most: number) => `had more than ${countProcesses(most)}`,
};

const MOST_NAMED = 3;

// The errors of an exec that are about the program, and not about a shortage.
const NOT_EXECUTABLE =
  /^E(ACCES|PERM|NOEXEC|ISDIR|NOTDIR|LOOP|2BIG|NAMETOOLONG|TXTBSY|INVAL|FTYPE)$/;

function startFailure(program: string, error: unknown): Failure {
  const code = codeOf(error) ?? '';
  const message = `cannot run ${quote(program)}: ${reasonOf(error)}`;
  if (code === 'ENOENT') return new Failure(Exit.notFound, message);
  return new Failure(NOT_EXECUTABLE.test(code) ? Exit.notExecutable : Exit.runFailed, message);
}

/** Resolves once the command runs. */
async function launch(
  program: string,
  operands: string[],
  own: SpawnTreeOptions,
): Promise<SpawnedTree> {
  // In a session of its own it gets each signal once, from us, even one that is sent to our whole
  // group. But there it could not use our terminal.
  const detached = !hasTerminal();
  try {
    const tree = spawnTree(program, operands, { ...own, detached });
    // If we were given an IPC channel, its messages are for the command.
    if (process.connected) process.disconnect();
    await once(tree.child, 'spawn');
    if (!detached && process.platform !== 'win32') stopWithCommand(tree);
    return tree;
  } catch (error) {
    throw startFailure(program, error);
  }
}

async function resultOf(tree: SpawnedTree): Promise<TreeResult> {
  try {
    return await tree.result();
  } catch (error) {
    tree.child.unref(); // it may be among those that are left
    throw (error instanceof ProcessTreeKillError && failureOf(error.report, error)) || error;
  }
}

function describeCut({ processes: cut, isTimeUp }: CutShort): string {
  const names = cut
    .slice(0, MOST_NAMED)
    .map(({ pid, name }) => (name === undefined ? `${pid}` : `${quote(name)} (${pid})`));
  const rest = cut.length > MOST_NAMED ? ` and ${cut.length - MOST_NAMED} more` : '';
  const advice = isTimeUp ? '. Raise --linger' : '';
  return `output may be missing: stopped ${names.join(', ')}${rest} while busy${advice}`;
}

async function run(args: string[]): Promise<number> {
  const { values, operands } = parseArguments(args, OPTIONS, { optionsFirst: true });
  const { timeout = 0, grace: graceMs = DEFAULT_GRACE_MS, linger: lingerMs } = values;
  const [program, ...rest] = operands;
  if (!program) throw new Failure(Exit.runFailed, 'no command', 'Try: proctable run -- npm test');
  const limits = {
    footprintBytes: values['max-memory'],
    cpuTimeMs: values['max-cpu'],
    processes: values['max-processes'],
  };

  const inherited = inheritance(operands);
  const relay = new Relay(graceMs);
  const tree = await launch(program, rest, {
    ...inherited,
    killSignal: values.signal,
    timeout,
    limits,
    graceMs,
    lingerMs,
    force: relay.force,
  });
  relay.serve(tree);
  const result = await resultOf(tree);
  const { exitCode, signal, reason, limit } = result;
  if (reason === 'timeout') {
    complain(`${quote(program)} timed out after ${formatDuration(timeout)}`);
  }
  if (limit) complain(`${quote(program)} was stopped: it ${EXCESSES[limit](limits[limit] ?? 0)}`);
  const cut: CutShort = Reflect.get(result, CUT_SHORT);
  if (cut.processes.length > 0) complain(describeCut(cut));
  if (reason === 'timeout' || limit) return Exit.timedOut;
  if (signal === null) return exitCode ?? Exit.runFailed;
  dieOf(signal);
  return Exit.signalled + constants.signals[signal];
}

export const runCommand: Command = {
  summary: 'run a command, and leave nothing of it behind',
  help,
  leastFailure: Exit.runFailed,
  run,
};
