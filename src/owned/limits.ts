// Polls the trees that have limits. Those with the same `pollMs` share a timer and one cheap read,
// and a tree is measured in full only if that read puts it above a limit. That can take long for a
// large process, so it is done off the main thread.
import { attempt } from '../core/attempt.js';
import {
  type Check,
  checkNumber,
  checkOptions,
  isRecord,
  outOfRange,
  wrongType,
} from '../core/checks.js';
import { ProcessTableError, withFields } from '../core/errors.js';
import type { Member } from '../members/member.js';
import { ListSampler } from '../system/list-sampler.js';
import { type Reads, readInBackground } from '../system/reads.js';
import type { System } from '../system/system.js';
import type { Life } from './life.js';
import { type Census, CPU_COLUMNS, pidsOf, type Rows, rowsOf, sum } from './meter.js';
import type { TreeLimits, TreeUsage } from './process-tree.js';

type Limit = keyof TreeUsage;

type Polled = Rows<(typeof CPU_COLUMNS)[number] | 'ceilingBytes' | 'footprintBytes'>;

// A process that has not run has used nothing more, so the sampler may skip it for this long.
const POLLS_PER_IDLE_READ = 20;

interface Watch {
  tree: Life;
  limits: Record<Limit, number>;
  /** `offenders` are the members that were measured. Returns the kill. */
  onPassed(limit: Limit, used: number, offenders: Member[]): Promise<unknown>;
  readonly cpuAllowanceMs: number;
  /** The members that were alive when an earlier limit kill began. */
  readonly tried: WeakSet<Member>;
  isPaused: boolean;
}

const LIMITS = ['footprintBytes', 'cpuTimeMs', 'processes'] as const;

export const checkLimits: Check<TreeLimits> = (value, name) => {
  if (!isRecord(value)) throw wrongType(name, 'an object', value);
  const checkLimit: Check<number> = (given, option) => {
    const path = option.replace('options', name);
    const most = checkNumber(given, path);
    if (most > 0) return most;
    throw outOfRange(path, 'more than zero', given);
  };
  const checks = { footprintBytes: checkLimit, cpuTimeMs: checkLimit, processes: checkLimit };
  return checkOptions<TreeLimits>(value, checks);
};

export function hasLimits(limits: TreeLimits | undefined): limits is TreeLimits {
  return Object.values(limits ?? {}).some(Number.isFinite);
}

export function limitError(limit: Limit, used: number, most: number | undefined): Error {
  const message = `The tree was killed: its ${limit} reached ${Math.round(used)}, and the limit is ${most}`;
  return withFields(new Error(message), { code: 'ERR_TREE_LIMIT', limit });
}

function firstPassed(
  limits: Record<Limit, number>,
  used: Record<Limit, number>,
): Limit | undefined {
  return LIMITS.find((name) => used[name] > limits[name]);
}

class Poll {
  readonly watches = new Set<Watch>();
  readonly #system: System;
  readonly #pollMs: number;
  readonly #sizeColumn: 'ceilingBytes' | 'footprintBytes';
  readonly #sampler: ListSampler;
  #cancel: () => void;

  constructor(system: System, pollMs: number) {
    this.#system = system;
    this.#pollMs = pollMs;
    this.#sizeColumn = system.rules.ceilingColumn;
    this.#sampler = new ListSampler(system, {
      columns: [...CPU_COLUMNS, this.#sizeColumn],
      maxHandles: undefined,
      maxAgeMs: POLLS_PER_IDLE_READ * pollMs,
    });
    this.#cancel = this.#schedule();
  }

  stop(): void {
    this.#cancel();
    this.#sampler.close();
  }

  #schedule(): () => void {
    return this.#system.setTimer(this.#pollMs, () => this.#tick(), false);
  }

  // A read that fails is tried again at the next poll. That poll is scheduled only once every full
  // measurement has ended: each keeps the event loop alive, and if they overlapped the program
  // might never exit.
  #tick(): void {
    const checks = this.#watchesOverEstimate().map((watch) =>
      readInBackground(this.#system, check(watch)).catch((error: unknown) => {
        if (!(error instanceof ProcessTableError)) throw error;
      }),
    );
    const goOn = (): void => {
      if (this.watches.size > 0) this.#cancel = this.#schedule();
    };
    if (checks.length === 0) goOn();
    else Promise.all(checks).finally(goOn);
  }

  #watchesOverEstimate(): Watch[] {
    const due = [...this.watches]
      .filter(({ isPaused }) => !isPaused)
      .map((watch) => ({ watch, census: watch.tree.census() }));
    const pids = due.flatMap(({ census }) => pidsOf(census));
    const read = attempt(() => this.#read(pids));
    if (read.failure) return [];
    return due
      .filter(({ watch, census }) => this.#mayHavePassed(watch, census, read.value))
      .map(({ watch }) => watch);
  }

  #read(pids: number[]): Polled {
    if (pids.length === 0) return new Map();
    return new Map(this.#sampler.read(pids).rows.map((row) => [row.pid, row])) as Polled;
  }

  #mayHavePassed({ tree, limits }: Watch, census: Census, read: Polled): boolean {
    const live = rowsOf(census.members, read).filter((row) => !row.zombie);
    const estimate = {
      processes: live.length,
      cpuTimeMs: Math.max(tree.meter.estimate(census, read), tree.container?.cpuTimeMs() ?? 0),
      footprintBytes: sum(live.map((row) => row[this.#sizeColumn])),
    };
    return firstPassed(limits, estimate) !== undefined;
  }
}

function* measure(tree: Life): Reads<Record<Limit, number> & { members: Member[] }> {
  const { chargeBytes, ...used } = yield* tree.measure();
  return { ...used, footprintBytes: chargeBytes };
}

function* check(watch: Watch): Reads<void> {
  const { tree, limits, tried } = watch;
  let used = yield* measure(tree);
  // Between its vfork and its exec, a child shows its parent's memory a second time.
  if (firstPassed(limits, used) === 'footprintBytes') used = yield* measure(tree);
  const limit = firstPassed(limits, used);
  // The tree may have ended, or been released, during the reads.
  if (!limit || tree.state !== 'following') return;
  // Do not kill again for members that are spared, or that an earlier kill failed to end.
  if (used.members.every((it) => tried.has(it) || tree.sparing.has(it))) return;
  for (const member of used.members) tried.add(member);
  watch.isPaused = true;
  // Under `includeRoot: false` the tree outlives its kill. Its CPU time never falls, so the limit
  // is raised to give the root's next jobs the same allowance.
  const resume = (): void => {
    limits.cpuTimeMs = tree.cpuTimeMs() + watch.cpuAllowanceMs;
    watch.isPaused = false;
  };
  watch.onPassed(limit, used[limit], used.members).then(resume, resume);
}

const pollsBySystem = new WeakMap<System, Map<number, Poll>>();

/** Calls `onPassed` again only once its kill has ended. It does not keep the event loop alive. */
export function watchLimits(
  tree: Life,
  limits: TreeLimits,
  pollMs: number,
  onPassed: Watch['onPassed'],
): void {
  const polls = pollsBySystem.get(tree.system) ?? new Map<number, Poll>();
  const poll = polls.get(pollMs) ?? new Poll(tree.system, pollMs);
  pollsBySystem.set(tree.system, polls.set(pollMs, poll));
  const { footprintBytes = Infinity, cpuTimeMs = Infinity, processes = Infinity } = limits;
  const watch: Watch = {
    tree,
    limits: { footprintBytes, cpuTimeMs, processes },
    onPassed,
    cpuAllowanceMs: cpuTimeMs,
    tried: new WeakSet(),
    isPaused: false,
  };
  poll.watches.add(watch);
  tree.atEnd(() => {
    if (!poll.watches.delete(watch) || poll.watches.size > 0) return;
    poll.stop();
    polls.delete(pollMs);
  });
}
