// From what the command line names to the processes that it means.
import { identify, type ProcessRow, status, type Target } from '../../index.js';
import { Exit, Failure } from '../failure.js';
import { quote } from '../output/escape.js';
import { complain } from '../output/streams.js';
import type { Values } from './arguments.js';
import { isPid, looksLikeToken, PID_RANGE, pidOfToken } from './ids.js';
import { type PidFile, readPidFile } from './pid-file.js';
import type { Saved } from './pid-text.js';
import { badValue, itemsOf, withoutValue } from './values.js';

/** The options that name targets, beside the operands. */
export const TARGET_OPTIONS = {
  pid: { short: 'p', read: (text: string) => text, multiple: true },
  pidfile: { read: readPidFile, multiple: true },
} as const;

/** A target as it was given. */
export type Named = Saved & Partial<Pick<PidFile, 'latestStart'>>;

/** A target that can no longer come to mean another process. */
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

function targetsIn({ saved, further, source, latestStart }: PidFile): Named[] {
  // Further lines may be any data, such as a port, so they are never targets. But when each is a
  // live process, whoever wrote them probably meant them all.
  if (further.length > 0 && further.every((id) => status(id) === 'alive')) {
    complain(
      `only the first line of ${source} is used, though its other lines are live processes too`,
      'To use every line, give them as arguments, as with $(cat FILE) or xargs.',
    );
  }
  return saved.map((it) => ({ ...it, latestStart }));
}

function noTarget(): Failure {
  return new Failure(Exit.usage, 'no target', 'Give a PID, a token or --pidfile FILE.');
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
  if (!target) throw noTarget();
  return target;
}

/** Throws if the system cannot tell whom the target means. */
export function pin({ id, latestStart = Number.POSITIVE_INFINITY, ...groups }: Named): Pinned {
  const row = identify(id);
  if (typeof id === 'string') {
    const pid = pidOfToken(id) as number;
    return { pid, target: { pid, startToken: id, ...groups }, row };
  }
  if (row && row.startTime <= latestStart) return { pid: id, target: row.startToken, row };

  // Unlike a token this goes by the wall clock, which may have jumped, so say what was concluded.
  if (row) complain(`process ${id} started after the PID file was written, so its PID was reused`);
  // In the shape of an exited child, whose PID the library takes to be a stranger's.
  const exited = { pid: id, exitCode: 0 };
  return { pid: id, target: exited, row: null };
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
