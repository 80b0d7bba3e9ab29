import { status, waitForExit } from '../../index.js';
import type { Command } from '../command.js';
import { codeOf, Exit, Failure } from '../failure.js';
import { DURATION_HELP, SELECTOR_HELP, TARGET_HELP } from '../help.js';
import { parseArguments } from '../input/arguments.js';
import { CHOICE_OPTIONS, chooseSome } from '../input/selectors.js';
import { readDuration } from '../input/values.js';
import { nameProcesses } from '../output/names.js';
import { after } from '../timer.js';

const help = `\
Usage: proctable wait [options] <target>...

Wait until every target has exited. They need not be children of this shell.

Options:
      --timeout DURATION  give up after this long; 0 looks once

${DURATION_HELP}

${TARGET_HELP}

${SELECTOR_HELP}

Examples:
  proctable wait --timeout 30s --pidfile server.pid && ./deploy

Exit status: 124 if a target is still running at the time-out.`;

async function run(args: string[]): Promise<number> {
  const parsed = parseArguments(args, { timeout: { read: readDuration }, ...CHOICE_OPTIONS });
  const rows = chooseSome(parsed).targets.flatMap(({ row }) => row ?? []);
  const limit = new AbortController();
  after(parsed.values.timeout ?? Number.POSITIVE_INFINITY, () => limit.abort());
  try {
    await waitForExit(rows, { signal: limit.signal });
  } catch (error) {
    if (codeOf(error) !== 'ABORT_ERR') throw error;
    const left = rows.filter((row) => ['alive', 'unknown'].includes(status(row)));
    if (left.length > 0) {
      throw new Failure(Exit.timedOut, `timed out waiting for ${nameProcesses(left)}`);
    }
  }
  return Exit.ok;
}

export const waitCommand: Command = { summary: 'wait until processes have exited', help, run };
