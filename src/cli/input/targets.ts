// From what the command line names to the processes that it means.
import { identify, type ProcessRow, status, type Target } from '../../index.js';
import { Exit, Failure } from '../failure.js';
import { quote } from '../output/escape.js';
import { formatDate } from '../output/format.js';
import { complain } from '../output/streams.js';
import type { Values } from './arguments.js';
import { isPid, looksLikeToken, PID_RANGE, pidOfToken } from './ids.js';
import { type PidFile, readPidFile } from './pid-file.js';
import type { Saved } from './pid-text.js';
import type { Moment } from './stated-time.js';
import { badValue, itemsOf, withoutValue } from './values.js';

// A start time and a file's time come from different clocks.
const CLOCK_SLACK_MS = 1000;
// A time in whole seconds has been rounded down: on FAT, by up to 2 s.
const ROUNDING_MS = 2000;

/** The options that name targets, beside the operands. */
export const TARGET_OPTIONS = {
  pid: { short: 'p', read: (text: string) => text, multiple: true },
  pidfile: { read: readPidFile, multiple: true },
} as const;

/** A target as it was given. */
export type Named = Saved & { file?: PidFile };

/** A target tied to one process, so that a later reuse of its PID cannot redirect it. */
export interface Pinned {
  pid: number;
  target: Target;
  /** Null if it is gone, or its PID reused. */
  row: ProcessRow | null;
}

export interface Arguments {
  values: Values<typeof TARGET_OPTIONS>;
  operands: string[];
}

export const PID_FILE_HINT = 'Name a PID file with --pidfile.';

/** What to try in place of a word that is no target. */
type Advice = (word: string) => string;

function readOperand(operand: string, advise: Advice): Named[] {
  return itemsOf(operand).map((text) => {
    // Whether a token can be read is the library's to say.
    if (looksLikeToken(text)) return { id: text };
    if (!/^-?\d+$/.test(text)) {
      const message = `${quote(withoutValue(operand))} is not a PID or a token`;
      throw new Failure(Exit.usage, message, advise(operand));
    }
    if (!isPid(Number(text))) throw badValue('a PID', PID_RANGE, text);
    return { id: Number(text) };
  });
}

function targetsIn(file: PidFile): Named[] {
  const { saved, further, source } = file;
  // Further lines may be any data, such as a port, so they are never targets. But when each is a
  // live process, whoever wrote them probably meant them all.
  if (further.length > 0 && further.every((id) => status(id) === 'alive')) {
    complain(
      `only the first line of ${source} is used, though its other lines are live processes too`,
      'To use every line, give them as arguments, as with $(cat FILE) or xargs.',
    );
  }
  return saved.map((it) => ({ ...it, file }));
}

export function anyTargets(
  { values, operands }: Arguments,
  advise: Advice = () => PID_FILE_HINT,
): Named[] {
  const words = [...operands, ...(values.pid ?? [])];
  return [
    ...words.flatMap((word) => readOperand(word, advise)),
    ...(values.pidfile ?? []).flatMap(targetsIn),
  ];
}

export function optionalTarget(parsed: Arguments, advise?: Advice): Named | undefined {
  const targets = anyTargets(parsed, advise);
  if (targets.length > 1) throw new Failure(Exit.usage, `one target only, not ${targets.length}`);
  return targets[0];
}

export function oneTarget(parsed: Arguments): Named {
  const target = optionalTarget(parsed);
  if (!target) throw new Failure(Exit.usage, 'no target', 'Give a PID, a token or --pidfile FILE.');
  return target;
}

/**
 * A process that started after its PID file's time is probably a stranger. But the file's own
 * process looks the same once the wall clock has stepped forward, as after a virtual machine's
 * pause. So it may be neither signalled nor reported gone.
 */
function doubtAbout(
  { startTime }: ProcessRow,
  { epochMs, description }: Moment,
): string | undefined {
  if (startTime > epochMs + CLOCK_SLACK_MS + (epochMs % 1000 === 0 ? ROUNDING_MS : 0)) {
    return `it started at ${formatDate(startTime)}, after ${description}, so its PID was reused or the clock has stepped`;
  }
  // The clock has stepped back, and every process looks older than the file.
  if (Number.isFinite(epochMs) && epochMs > Date.now() + CLOCK_SLACK_MS) {
    return `the file's time, ${formatDate(epochMs)}, is in the future`;
  }
  return undefined;
}

function checkAge(row: ProcessRow, { source, latestStart }: PidFile): void {
  const doubt = doubtAbout(row, latestStart);
  if (!doubt) return;
  throw new Failure(
    Exit.unknown,
    `cannot tell whether ${source} means process ${row.pid}: ${doubt}`,
    `If 'proctable list ${row.pid}' shows the process that you mean, give that PID instead. If not, the file is stale.`,
  );
}

/** Throws if it cannot be told which process the target means. */
export function pin({ id, file, ...groups }: Named): Pinned {
  const row = identify(id);
  if (typeof id === 'string') {
    const pid = pidOfToken(id) as number;
    return { pid, target: { pid, startToken: id, ...groups }, row };
  }
  if (!row) {
    // The library takes this for an exited child, and so spares whoever gets the PID next.
    const exited = { pid: id, exitCode: 0 };
    return { pid: id, target: exited, row };
  }
  if (file) checkAge(row, file);
  return { pid: id, target: row.startToken, row };
}

export function notRunning({ pid, target }: Pinned): Failure {
  const why = status(target) === 'reused' ? ': another process has its PID now' : '';
  return new Failure(Exit.no, `process ${pid} is not running${why}`);
}

/** The target's row, which may be a zombie's. */
export function pinPresent(named: Named): ProcessRow {
  const pinned = pin(named);
  if (!pinned.row) throw notRunning(pinned);
  return pinned.row;
}

/** Each process once, however often and in whichever form it was named. */
export function distinct(targets: readonly Pinned[]): Pinned[] {
  return [...new Map(targets.map((it) => [it.row?.startToken ?? it.pid, it])).values()];
}
