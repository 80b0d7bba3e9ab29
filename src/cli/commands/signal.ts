import {
  ProcessTreeKillError,
  type Signal,
  sendSignal,
  signalTree,
  snapshot,
  status,
} from '../../index.js';
import type { Command } from '../command.js';
import { Exit, Failure } from '../failure.js';
import { SELECTOR_HELP, TARGET_HELP } from '../help.js';
import { parseArguments } from '../input/arguments.js';
import { CHOICE_OPTIONS, chooseSome } from '../input/selectors.js';
import { readAnySignal } from '../input/signals.js';
import { distinct, type Pinned } from '../input/targets.js';
import { type Account, failureOf, outcomeLines } from '../output/kill-report.js';
import { learnPrograms } from '../output/names.js';
import { complain, print } from '../output/streams.js';

const help = `\
Usage: proctable signal [options] <signal> <target>...

Send one signal to each target, and no more: nothing is waited for, and no
SIGKILL follows. The signal is such as HUP, SIGUSR1 or 10. Signal 0 only asks
whether a signal would be permitted.

Options:
      --tree  send it to each process that a kill would reach, parents first

${TARGET_HELP}

${SELECTOR_HELP}

Examples:
  proctable signal HUP --pidfile nginx.pid
  proctable signal STOP --tree 4242

Exit status: 1 if a target is not running, or a process could not be signalled.`;

const OPTIONS = { tree: {}, ...CHOICE_OPTIONS } as const;

interface Delivery {
  processes: Account['processes'];
  error?: ProcessTreeKillError | undefined;
}

function failed(error: unknown): Delivery {
  if (!(error instanceof ProcessTreeKillError)) throw error;
  return { processes: error.report.processes, error };
}

/** A target that may not be signalled does not keep the signal from the others. */
function sendToEach(targets: Pinned[], signal: Signal): Delivery {
  const deliveries = targets.map(({ pid, target, row }): Delivery => {
    try {
      return { processes: [{ ...row, pid, outcome: sendSignal(target, signal) }] };
    } catch (error) {
      return failed(error);
    }
  });
  const processes = deliveries.flatMap((delivery) => delivery.processes);
  return { processes, error: deliveries.find(({ error }) => error)?.error };
}

function sendToTrees(targets: Pinned[], signal: Signal): Delivery {
  try {
    const reached = signalTree(
      targets.map(({ target }) => target),
      signal,
    );
    const tokens = new Set(reached.map(({ startToken }) => startToken));
    const missed = targets.filter(({ row }) => !row || !tokens.has(row.startToken));
    return {
      processes: [
        ...reached.map((row) => ({ ...row, outcome: 'sent' as const })),
        ...missed.map(({ pid, row, target }) => ({
          ...row,
          pid,
          outcome: status(target) === 'reused' ? ('reused' as const) : ('gone' as const),
        })),
      ],
    };
  } catch (error) {
    const delivery = failed(error);
    complain('the signal went to every member but those listed');
    return delivery;
  }
}

async function run(args: string[]): Promise<number> {
  const { values, operands } = parseArguments(args, OPTIONS);
  const [word, ...rest] = operands;
  if (word === undefined) {
    throw new Failure(Exit.usage, 'no signal', 'Try: proctable signal HUP 4242');
  }
  const signal = readAnySignal(word, 'the first argument');
  const targets = distinct(chooseSome({ values, operands: rest }).targets);
  // Their programs are read first, as the signal may end them.
  learnPrograms(values.tree ? snapshot().rows : targets.flatMap(({ row }) => row ?? []));
  const { processes, error } = (values.tree ? sendToTrees : sendToEach)(targets, signal);
  await print(outcomeLines({ processes }));

  const failure = failureOf({ processes }, error);
  if (failure) throw failure;
  return processes.every(({ outcome }) => outcome === 'sent') ? Exit.ok : Exit.no;
}

export const signalCommand: Command = { summary: 'send one signal, and no more', help, run };
