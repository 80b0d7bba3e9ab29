import { checkAbortSignal, checkBoolean, checkOptions } from '../core/checks.js';
import { abortError } from '../core/errors.js';
import type { ExitStatus } from '../core/exit-status.js';
import type { ProcessRow } from '../core/rows.js';
import {
  type Claim,
  checkTargets,
  isTable,
  isTree,
  type TableTarget,
  type Target,
  type Targets,
  type TreeTarget,
} from '../core/target.js';
import { currentSystem } from '../system/current.js';
import { Alarm, pollDelay, runAsync, type Steps } from '../system/steps.js';
import type { System } from '../system/system.js';
import { awaitsItsStatus, ExitStatuses, statusKeptBy } from './exit-status.js';
import { type Finding, lookUp } from './look-up.js';
import { Pin, pollUntilOneLives } from './pin.js';

/** Options of a wait. */
export interface WaitOptions {
  /** Aborting it rejects with an `AbortError`. For a time-out, pass `AbortSignal.timeout(ms)`. */
  signal?: AbortSignal | undefined;
}

// A shortage of descriptors or memory may pass. After this long, say that we cannot tell.
const MOST_FAILING_MS = 1000;

// Linux tells the status of another user's process only once its parent has reaped it. Most parents
// do so at once, and some never.
const MOST_PENDING_MS = 250;

export function checkWaitOptions(options: unknown): WaitOptions {
  return checkOptions<WaitOptions>(options, { signal: checkAbortSignal });
}

function* waitForAll(
  system: System,
  findings: Finding[],
  alarm: Alarm,
  signal: AbortSignal | undefined,
  onExit?: (row: ProcessRow) => void,
): Steps<void> {
  const live = new Set<Pin>();
  let unwatched: Pin[] = [];
  try {
    for (const finding of findings) {
      if (finding.status !== 'alive') continue;
      const pin: Pin = new Pin(system, finding.row, () => {
        live.delete(pin);
        pin.close();
        onExit?.(pin.row);
        if (live.size === 0) alarm.ring();
      });
      live.add(pin);
      pin.hold();
      if (!pin.watched) unwatched.push(pin);
    }

    const startedAt = system.now();
    for (let knownAt = startedAt; ; ) {
      const polled = pollUntilOneLives(unwatched);
      if (live.size === 0) return;
      if (signal?.aborted) throw abortError(signal);
      if (!polled?.failure) knownAt = system.now();
      else if (system.now() - knownAt > MOST_FAILING_MS) throw polled.failure;
      unwatched = polled ? unwatched.slice(unwatched.indexOf(polled)) : [];
      yield polled ? pollDelay(system.now() - startedAt) : Number.POSITIVE_INFINITY;
    }
  } finally {
    for (const pin of live) pin.close();
  }
}

/**
 * Waits for the targets, and returns the status of each if the system tells it. `findings` is in
 * the order of `targets`.
 */
function* waitForStatuses(
  system: System,
  targets: unknown[],
  findings: Finding[],
  alarm: Alarm,
  signal: AbortSignal | undefined,
): Steps<(ExitStatus | undefined)[]> {
  const statuses = new ExitStatuses(system);
  try {
    for (const [index, finding] of findings.entries()) {
      if (!finding.row) continue;
      if (awaitsItsStatus(targets[index])) statuses.openIfCheap(finding.row);
      else statuses.open(finding.row);
      if (finding.status === 'zombie') statuses.collect(finding.row.startToken);
    }
    yield* waitForAll(system, findings, alarm, signal, (row) => statuses.collect(row.startToken));

    const exitedAt = system.now();
    while (!statuses.collectRest()) {
      if (signal?.aborted) throw abortError(signal);
      const waitedMs = system.now() - exitedAt;
      if (statuses.failure && waitedMs > MOST_FAILING_MS) throw statuses.failure;
      if (!statuses.failure && waitedMs > MOST_PENDING_MS) break;
      yield pollDelay(waitedMs);
    }
    return findings.map((it) => (it.row ? statuses.get(it.row.startToken) : undefined));
  } finally {
    statuses.close();
  }
}

/**
 * Waits until each `ChildProcess` has recorded its exit. For `spawnTree`'s `child` that comes a
 * little after the keeper has reaped the command.
 */
function* waitUntilHeard(
  system: System,
  children: unknown[],
  signal: AbortSignal | undefined,
): Steps<void> {
  for (const startedAt = system.now(); children.some(awaitsItsStatus); ) {
    if (signal?.aborted) throw abortError(signal);
    const waitedMs = system.now() - startedAt;
    if (waitedMs > MOST_FAILING_MS) return;
    yield pollDelay(waitedMs);
  }
}

function lookUpAll(system: System, claims: Claim[]): Finding[] {
  const findings = lookUp(system, claims);
  for (const finding of findings) if (finding.error) throw finding.error;
  return findings;
}

/** A tree's members may fork while we wait, so it is asked again until it names nobody new. */
function* waitForNewcomers(
  system: System,
  trees: TreeTarget[],
  alarm: Alarm,
  signal: AbortSignal | undefined,
): Steps<void> {
  for (let known = new Set<string>(); trees.length > 0; ) {
    const members = trees.flatMap((tree) => tree.members());
    if (members.every((row) => known.has(row.startToken))) return;
    known = new Set(members.map((row) => row.startToken));
    yield* waitForAll(system, lookUpAll(system, checkTargets(members, 'target')), alarm, signal);
  }
}

function processesOf(target: unknown): readonly unknown[] {
  if (isTree(target)) return target.members();
  return isTable(target) ? target.rows : [target];
}

/** Resolves once every target has exited, with how each ended, or null if that is withheld. */
export function waitForExit(
  targets: TreeTarget | TableTarget | readonly (Target | TreeTarget | TableTarget)[],
  options: WaitOptions & { status: true },
): Promise<(ExitStatus | null)[]>;
/** Resolves once the target has exited, with how it ended, or null if that is withheld. */
export function waitForExit(
  target: Target,
  options: WaitOptions & { status: true },
): Promise<ExitStatus | null>;
/** Resolves once every target has exited. They need not be the caller's children. */
export function waitForExit(
  target: Targets,
  options?: WaitOptions & { status?: false | undefined },
): Promise<void>;
export async function waitForExit(target: unknown, options?: unknown): Promise<unknown> {
  const system = currentSystem();
  const claims = checkTargets(target, 'target');
  const { signal, status } = checkOptions<WaitOptions & { status: boolean }>(options, {
    signal: checkAbortSignal,
    status: checkBoolean,
  });
  if (signal?.aborted) throw abortError(signal);
  const alarm = new Alarm();
  const targets: unknown[] = Array.isArray(target) ? target : [target];
  const trees = targets.filter(isTree);
  // `claims` include a tree's dead group leaders, for which the caller expects no status.
  const given = status ? targets.flatMap(processesOf) : [];
  const findings = lookUpAll(system, status ? checkTargets(given, 'target') : claims);

  function* steps(): Steps<(ExitStatus | undefined)[]> {
    const told = status ? yield* waitForStatuses(system, given, findings, alarm, signal) : [];
    if (!status) yield* waitForAll(system, findings, alarm, signal);
    const untold = given.filter((_, index) => !told[index]);
    yield* waitUntilHeard(system, untold, signal);
    yield* waitForNewcomers(system, trees, alarm, signal);
    return told;
  }
  const told = await runAsync(system, steps(), alarm, signal);
  if (!status) return undefined;
  const statuses = told.map((it, index) => it ?? statusKeptBy(given[index]));
  return Array.isArray(target) || isTree(target) || isTable(target) ? statuses : statuses[0];
}
