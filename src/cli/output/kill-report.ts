// What `kill`, `signal` and `run` say about the processes that they signalled.
import type { KillReport, Outcome, ProcessTreeKillError, ReportedProcess } from '../../index.js';
import { Exit, Failure } from '../failure.js';
import { formatDuration, reasonOf } from './format.js';
import { type Heading, layOut } from './grid.js';
import { labelOf, learnPrograms, nameProcesses } from './names.js';
import type { Style } from './terminal.js';

type Result = Outcome | 'would-kill' | 'sent';

/** A report, what a dry run foresees, or what came of one signal. */
export interface Account extends Omit<KillReport, 'processes'> {
  processes: (Omit<ReportedProcess, 'outcome'> & { outcome: Result })[];
}

const HEADINGS: readonly Heading[] = [
  { title: 'PID', kind: 'number' },
  { title: 'OUTCOME', kind: 'word' },
  { title: 'NAME', kind: 'text' },
];

const STYLES: Record<Result, Style> = {
  sent: 'green',
  'would-kill': 'yellow',
  exited: 'green',
  killed: 'yellow',
  gone: 'dim',
  reused: 'dim',
  spared: 'dim',
  denied: 'red',
  unverified: 'red',
  survived: 'red',
};

const FAULTS: readonly [Outcome, string][] = [
  ['denied', 'not permitted to signal'],
  ['unverified', 'cannot verify'],
  ['survived', 'timed out waiting for'],
];

export function outcomeLines({ processes }: Pick<Account, 'processes'>): Iterable<string> {
  learnPrograms(processes);
  const body = processes.map((entry) => [
    { text: String(entry.pid) },
    { text: entry.outcome, style: STYLES[entry.outcome] },
    { text: labelOf(entry) ?? '-' },
  ]);
  return layOut(HEADINGS, body);
}

/** As "2 exited, 1 killed in 5s". */
export function tally({ processes, durationMs }: Account): string {
  const counts = Object.keys(STYLES).flatMap((outcome) => {
    const count = processes.filter((entry) => entry.outcome === outcome).length;
    return count > 0 ? [`${count} ${outcome}`] : [];
  });
  return `${counts.join(', ')} in ${formatDuration(durationMs)}`;
}

/** The failure, if there is one. The library's own message advises on calls that a shell lacks. */
export function failureOf(
  { processes }: Pick<Account, 'processes'>,
  error: ProcessTreeKillError | undefined,
): Failure | undefined {
  const faults = FAULTS.flatMap(([outcome, phrase]) => {
    const left = processes.filter((entry) => entry.outcome === outcome);
    return left.length > 0 ? [`${phrase} ${nameProcesses(left)}`] : [];
  });
  if (faults.length === 0) return error && new Failure(Exit.no, error.message);
  if (error?.cause) return new Failure(Exit.no, `${faults.join('; ')}: ${reasonOf(error.cause)}`);

  const areDoubtful = processes.some(({ outcome, name }) => outcome === 'unverified' && name);
  const hint = areDoubtful
    ? "Their group's leader is gone, so they may be strangers. If they are yours, name their PIDs."
    : undefined;
  return new Failure(Exit.no, faults.join('; '), hint);
}
