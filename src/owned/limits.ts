// Polls the trees that have limits. Those with the same `pollMs` share a timer and one cheap read,
// and a tree is measured in full only if that read puts it above a limit.
import { attempt } from '../core/attempt.js';
import {
  type Check,
  checkNumber,
  checkOptions,
  isRecord,
  outOfRange,
  wrongType,
} from '../core/checks.js';
import { withFields } from '../core/errors.js';
import { bare } from '../core/own.js';
import type { Member } from '../members/member.js';
import { ListSampler } from '../system/list-sampler.js';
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
  limits: TreeLimits;
  /** Returns the kill. */
  onPassed(limit: Limit, used: number): Promise<unknown>;
  readonly cpuAllowanceMs: number;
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

function firstPassed(limits: TreeLimits, used: Record<Limit, number>): Limit | undefined {
  return LIMITS.find((name) => used[name] > (limits[name] ?? Number.POSITIVE_INFINITY));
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

  // A read that fails is tried again at the next poll.
  #tick(): void {
    this.#cancel = this.#schedule();
    const due = [...this.watches]
      .filter(({ isPaused }) => !isPaused)
      .map((watch) => ({ watch, census: watch.tree.census() }));
    const pids = due.flatMap(({ census }) => pidsOf(census));
    const read = attempt(() => this.#read(pids));
    if (read.failure) return;
    for (const { watch, census } of due) {
      if (this.#mayHavePassed(watch, census, read.value)) attempt(() => check(watch));
    }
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

function check(watch: Watch): void {
  const { tree, limits, tried } = watch;
  const measure = (): Record<Limit, number> => ({
    ...tree.measure(),
    footprintBytes: tree.meter.chargeBytes,
  });
  let used = measure();
  // Between its vfork and its exec, a child shows its parent's memory a second time.
  if (firstPassed(limits, used) === 'footprintBytes') used = measure();
  const limit = firstPassed(limits, used);
  // Those that a kill has left alive, spared or not, are no reason for another.
  if (!limit || tree.awaited().every((it) => tried.has(it) || tree.sparing.has(it))) return;
  for (const member of tree.awaited()) tried.add(member);
  watch.isPaused = true;
  // A tree may outlive its kill, by a root that is left alone. CPU time never falls, so those that
  // come next get the same allowance again.
  const resume = (): void => {
    limits.cpuTimeMs = tree.cpuTimeMs() + watch.cpuAllowanceMs;
    watch.isPaused = false;
  };
  watch.onPassed(limit, used[limit]).then(resume, resume);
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
  const cpuAllowanceMs = limits.cpuTimeMs ?? Number.POSITIVE_INFINITY;
  const watch: Watch = {
    tree,
    limits: bare(limits),
    onPassed,
    cpuAllowanceMs,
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
