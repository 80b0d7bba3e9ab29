import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import {
  type KillMessage,
  type KillOptions,
  type KillReport,
  killGroup,
  killTree,
  type ProcessRow,
  ProcessTreeKillError,
  sendSignal,
  snapshot,
} from '../../index.js';
import type { Command } from '../command.js';
import { SPARE_ALL } from '../dry-run.js';
import { Exit, Failure } from '../failure.js';
import { expectFreePorts, withProtocol } from '../freeing.js';
import { DURATION_HELP, SELECTOR_HELP, TARGET_HELP } from '../help.js';
import { parseArguments } from '../input/arguments.js';
import { CHOICE_OPTIONS, chooseSome, queriesOf } from '../input/selectors.js';
import { readHabitualSignal, readSignal } from '../input/signals.js';
import { distinct, type Pinned } from '../input/targets.js';
import { DEFAULT_GRACE_MS, readChoice, readDuration } from '../input/values.js';
import { toJson } from '../output/escape.js';
import { type Account, failureOf, outcomeLines, tally } from '../output/kill-report.js';
import { warnIfIncomplete } from '../output/listing.js';
import { learnPrograms, programOf } from '../output/names.js';
import { Progress } from '../output/progress.js';
import { print } from '../output/streams.js';
import { paint, terminal } from '../output/terminal.js';

const help = `\
Usage: proctable kill [-9] [options] <target>...

Kill the targets, their descendants, and the orphans in their groups and
sessions: politely, then with SIGKILL. Ctrl-C skips the rest of the grace.

What outlasts the grace gets SIGKILL, whatever --signal says. To send one signal
and no more, such as HUP for a reload, use 'proctable signal'.

Options:
  -s, --signal SIGNAL   the polite signal; default: TERM. KILL skips the grace
  -9, -TERM, -INT       the same, as for kill(1); it goes before the targets
      --grace DURATION  how long they have to exit; default: 5s
      --order ORDER     together (default), root-first or leaves-first
      --group           kill only the process group that each target leads
      --dry-run         show whom the kill would reach, and signal nobody
      --json            print the report as one line of JSON

${DURATION_HELP}

${TARGET_HELP}

${SELECTOR_HELP}

Outcomes:
  exited  within the grace         denied      not permitted to signal it
  killed  by force                 unverified  it may be a stranger
  gone    it was dead before       survived    it outlived SIGKILL
  reused  its PID is a stranger's, who was left alone

Examples:
  proctable kill --port 3000
  proctable kill --dry-run --env RUN_ID=42
  proctable kill --signal INT --grace 30s --order root-first --pidfile db.pid

Exit status: 0 once all are proven dead, also if they were before; otherwise 1.
With --port it is 0 for a free port, and 1 if a match listens there again.
It is 3, and nobody is signalled, if a process is younger than its PID file.`;

const OPTIONS = {
  signal: { short: 's', read: readSignal, readBare: readHabitualSignal },
  grace: { read: readDuration },
  order: { read: readChoice(['together', 'root-first', 'leaves-first']) },
  group: {},
  'dry-run': {},
  json: {},
  ...CHOICE_OPTIONS,
} as const;

const KILL_CHANNEL = 'proctable:kill';

interface Result {
  report: Account;
  error?: ProcessTreeKillError | undefined;
}

type Killer = (options: KillOptions) => Promise<Result>;

async function settle(kill: Promise<KillReport>): Promise<Result> {
  try {
    return { report: await kill };
  } catch (error) {
    if (!(error instanceof ProcessTreeKillError)) throw error;
    return { report: error.report, error };
  }
}

function treeKiller(roots: Pinned[]): Killer {
  const targets = roots.map(({ target }) => target);
  return (options) => settle(killTree(targets, options));
}

/** Groups are killed one call each, so all are checked first: a refusal must precede every signal. */
async function groupKiller(leaders: Pinned[]): Promise<Killer> {
  for (const { pid, target, row } of leaders) {
    if (row && !row.zombie && row.pgid !== null && row.pgid !== pid) {
      const message = `process ${pid} does not lead a group: it is in group ${row.pgid}`;
      throw new Failure(Exit.usage, message, 'Name the leader, or leave out --group.');
    }
    await settle(killGroup(target, SPARE_ALL));
  }
  const targets = distinct(leaders).map(({ target }) => target);
  return async (options) => {
    const results = await Promise.all(targets.map((it) => settle(killGroup(it, options))));
    const reports = results.map(({ report }) => report);
    const report: Account = {
      escalated: reports.some(({ escalated }) => escalated),
      durationMs: Math.max(...reports.map(({ durationMs }) => durationMs)),
      containment: 'observed',
      processes: reports.flatMap(({ processes }) => processes),
    };
    return { report, error: results.find(({ error }) => error)?.error };
  };
}

/** Signal 0 asks for permission, and delivers nothing. */
function foresee(row: ProcessRow): Account['processes'][number]['outcome'] {
  try {
    return sendSignal(row, 0) === 'sent' ? 'would-kill' : 'gone';
  } catch (error) {
    if (!(error instanceof ProcessTreeKillError)) throw error;
    return error.code === 'EPERM' ? 'denied' : 'unverified';
  }
}

async function rehearse(killer: Killer): Promise<Result> {
  const { report, error } = await killer(SPARE_ALL);
  const processes = report.processes.map((entry) =>
    entry.outcome === 'spared' ? { ...entry, outcome: foresee(entry as ProcessRow) } : entry,
  );
  // The report leaves out unreadable processes below a spared one, and here all are spared.
  warnIfIncomplete(snapshot());
  return { report: { ...report, processes }, error };
}

/** Feeds `progress`, and reads each member's program while it lives. Returns a function to stop. */
function follow(progress: Progress): () => void {
  // The library calls this inside the kill, and tells of each member before it signals that one.
  const hear = (heard: unknown): void => {
    const message = heard as KillMessage;
    if (message.type === 'signal' && message.signal === 'SIGKILL') progress.markForced();
    if (message.type !== 'start' && message.type !== 'join') return;
    learnPrograms(message.processes);
    progress.add(message.processes);
  };
  subscribe(KILL_CHANNEL, hear);
  return () => unsubscribe(KILL_CHANNEL, hear);
}

async function carryOut(killer: Killer, options: KillOptions & { graceMs: number }) {
  const force = new AbortController();
  const progress = new Progress(options.graceMs, force.signal);
  process.on('SIGINT', () => force.abort());
  // These signals still end the command, once the terminal has been put back as it was.
  const endings = ['SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
  const end = (signal: NodeJS.Signals): void => {
    progress.close();
    process.kill(process.pid, signal);
  };
  for (const signal of endings) process.once(signal, end);
  const stopFollowing = follow(progress);
  try {
    return await killer({ ...options, force: force.signal });
  } finally {
    stopFollowing();
    progress.close();
    // No handler would run while the report waits for room in a pipe.
    for (const signal of endings) process.off(signal, end);
  }
}

async function run(args: string[]): Promise<number> {
  const parsed = parseArguments(args, OPTIONS);
  const { signal, grace = DEFAULT_GRACE_MS, order, group, json, 'dry-run': isDry } = parsed.values;
  const ports = parsed.values.port && queriesOf(parsed.values).map(withProtocol);
  const { targets } = chooseSome(parsed, ports);
  const doomed = targets.flatMap(({ row }) => row ?? []);
  const checkPorts =
    ports && !isDry && doomed.length > 0 ? expectFreePorts(ports, doomed) : undefined;
  const killer = group && targets.length > 0 ? await groupKiller(targets) : treeKiller(targets);
  const { report, error } = isDry
    ? await rehearse(killer)
    : await carryOut(killer, { killSignal: signal, graceMs: grace, order });

  if (json) {
    learnPrograms(report.processes);
    const processes = report.processes.map((entry) => ({ ...entry, program: programOf(entry) }));
    await print([toJson({ ...report, processes })]);
  } else if (targets.length === 0) {
    await print(terminal() ? [paint('Nothing listens there', 'dim')] : []);
  } else {
    const summary = isDry ? 'A dry run: nobody was signalled' : tally(report);
    await print([...outcomeLines(report), ...(terminal() ? [paint(summary, 'dim')] : [])]);
  }
  const failure = failureOf(report, error);
  if (failure) throw failure;
  await checkPorts?.();
  return Exit.ok;
}

export const killCommand: Command = {
  summary: 'kill process trees, and prove that they are dead',
  help,
  run,
};
