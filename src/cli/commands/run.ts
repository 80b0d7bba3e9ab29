import { once } from 'node:events';
import { constants } from 'node:os';
import { describe } from '../../core/checks.js';
import {
  type KillOptions,
  ProcessTreeKillError,
  type SpawnedTree,
  spawnTree,
} from '../../index.js';
import type { Command } from '../command.js';
import { codeOf, Exit, Failure } from '../failure.js';
import { DURATION_HELP } from '../help.js';
import { parseArguments } from '../input/arguments.js';
import { DEFAULT_GRACE_MS, readDuration } from '../input/values.js';
import { formatDuration, reasonOf } from '../output/format.js';
import { failureOf } from '../output/kill-report.js';
import { complain } from '../output/streams.js';
import { hasTerminal, Relay } from '../relay.js';
import { after } from '../timer.js';

const help = `\
Usage: proctable run [options] -- <command> [argument...]

Run a command, and leave nothing of it behind. When it exits or times out, or
proctable is told to stop or is killed, all that it started gets SIGTERM, and
SIGKILL after the grace. No shell is involved.

Ctrl-C reaches the command once, and gives it the grace to exit by itself. A
second Ctrl-C kills everything at once.

Options:
      --timeout DURATION  stop it after this long; default: 0, which is never
      --grace DURATION    how long processes have to exit; default: 5s

${DURATION_HELP}

Examples:
  proctable run --timeout 10m -- npm test
  proctable run --grace 30s -- sh -c 'database & server'

Exit status: that of the command, or, as for timeout(1):
  124    it timed out              126    it cannot be executed
  125    proctable itself failed   127    it was not found
  128+n  signal n ended it`;

const OPTIONS = { timeout: { read: readDuration }, grace: { read: readDuration } } as const;

// The errors of an exec that are about the program, and not about a shortage.
const NOT_EXECUTABLE =
  /^E(ACCES|PERM|NOEXEC|ISDIR|NOTDIR|LOOP|2BIG|NAMETOOLONG|TXTBSY|INVAL|FTYPE)$/;

type Ending = [code: number, signal: null] | [code: null, signal: NodeJS.Signals];

function startFailure(program: string, error: unknown): Failure {
  const code = codeOf(error) ?? '';
  const message = `cannot run ${describe(program)}: ${reasonOf(error)}`;
  if (code === 'ENOENT') return new Failure(Exit.notFound, message);
  return new Failure(NOT_EXECUTABLE.test(code) ? Exit.notExecutable : Exit.runFailed, message);
}

/** Resolves once the command runs, with a promise of its end. */
async function launch(program: string, args: string[], kill: KillOptions) {
  // In a session of its own it gets each signal once, from us, even one that is sent to our whole
  // group. But there it could not use our terminal.
  const detached = !hasTerminal();
  try {
    const tree = spawnTree(program, args, {
      stdio: 'inherit',
      detached,
      leftovers: 'wait',
      ...kill,
    });
    const ended = new Promise<Ending>((resolve) => {
      tree.child.once('exit', (...ending) => resolve(ending as Ending));
    });
    await once(tree.child, 'spawn');
    return { tree, ended };
  } catch (error) {
    throw startFailure(program, error);
  }
}

async function cleanUp(tree: SpawnedTree): Promise<void> {
  try {
    await tree.kill();
  } catch (error) {
    tree.child.unref(); // it may be among those that are left
    throw (error instanceof ProcessTreeKillError && failureOf(error.report, error)) || error;
  }
}

async function run(args: string[]): Promise<number> {
  const { values, operands } = parseArguments(args, OPTIONS, { optionsFirst: true });
  const { timeout = 0, grace: graceMs = DEFAULT_GRACE_MS } = values;
  const [program, ...rest] = operands;
  if (!program) throw new Failure(Exit.runFailed, 'no command', 'Try: proctable run -- npm test');

  const relay = new Relay(graceMs);
  const { tree, ended } = await launch(program, rest, { graceMs, force: relay.force });
  const timer = new Promise<'timeout'>((resolve) => {
    if (timeout > 0) after(timeout, () => resolve('timeout'));
  });
  const hasTimedOut = (await Promise.race([ended, relay.serve(tree), timer])) === 'timeout';
  await cleanUp(tree);
  // Said only now: Node would make a piped stderr non-blocking, for the command as well.
  if (hasTimedOut) {
    complain(`${describe(program)} timed out after ${formatDuration(timeout)}`);
    return Exit.timedOut;
  }
  const [code, signal] = await ended;
  if (signal === 'SIGINT') await relay.dieIfInterrupted();
  return signal === null ? code : Exit.signalled + constants.signals[signal];
}

export const runCommand: Command = {
  summary: 'run a command, and leave nothing of it behind',
  help,
  leastFailure: Exit.runFailed,
  run,
};
