// From what the command line names to the processes that it means.
import { describe, MAX_PID } from '../../core/checks.js';
import { parseToken } from '../../core/token.js';
import { identify, type ProcessRow, status, type Target } from '../../index.js';
import { Exit, Failure } from '../failure.js';
import { complain } from '../output/streams.js';
import { type PidFile, readPidFile } from './pid-file.js';
import { badValue } from './values.js';

export const PIDFILE = { read: readPidFile, multiple: true } as const;

/** A target as it was given. */
export type Named = Pick<PidFile, 'id'> & Partial<PidFile>;

/** A target that can no longer come to mean another process. */
export interface Pinned {
  pid: number;
  target: Target;
  /** Null if it is gone, or its PID reused. */
  row: ProcessRow | null;
}

interface Arguments {
  values: { pidfile?: PidFile[] };
  operands: string[];
}

function readOperand(text: string): Named {
  // Whether a token can be read is the library's to say.
  if (/^pt\d+:/.test(text)) return { id: text };
  if (!/^-?\d+$/.test(text)) {
    const message = `${describe(text)} is not a PID or a token`;
    throw new Failure(Exit.usage, message, 'Name a PID file with --pidfile.');
  }
  const pid = Number(text);
  if (pid < 1 || pid > MAX_PID) throw badValue('a PID', `from 1 to ${MAX_PID}`, text);
  return { id: pid };
}

function noTarget(): Failure {
  return new Failure(Exit.usage, 'no target', 'Give a PID, a token or --pidfile FILE.');
}

export function anyTargets({ values, operands }: Arguments): Named[] {
  return [...operands.map(readOperand), ...(values.pidfile ?? [])];
}

export function someTargets(parsed: Arguments): Named[] {
  const targets = anyTargets(parsed);
  if (targets.length === 0) throw noTarget();
  return targets;
}

export function optionalTarget(parsed: Arguments): Named | undefined {
  const targets = anyTargets(parsed);
  if (targets.length > 1) throw new Failure(Exit.usage, `one target only, not ${targets.length}`);
  return targets[0];
}

export function oneTarget(parsed: Arguments): Named {
  const target = optionalTarget(parsed);
  if (!target) throw noTarget();
  return target;
}

/** Throws if the system cannot tell whom the target means. */
export function pin({ id, latestStart = Number.POSITIVE_INFINITY }: Named): Pinned {
  const row = identify(id);
  if (typeof id === 'string') return { pid: parseToken(id)?.pid as number, target: id, row };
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
