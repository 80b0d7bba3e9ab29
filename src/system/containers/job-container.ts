import type { ChildProcess } from 'node:child_process';
import { attempt } from '../../core/attempt.js';
import type { ExitStatus } from '../../core/exit-status.js';
import type { KillReport } from '../../core/report.js';
import type { ProcessRow } from '../../core/rows.js';
import { parseToken } from '../../core/token.js';
import {
  type Backstop,
  Container,
  type Launch,
  type Standing,
  type Started,
} from '../container.js';
import type { System } from '../system.js';
import { Job } from './job.js';
import { watchLeftovers } from './job-leftovers.js';
import { neverStarted } from './spawn-errors.js';
import { overhear, whenEnded } from './spawned.js';
import { spawnOnWindows } from './windows-spawn.js';

const MOST_SWEEPS = 8;

/** A command in a Job Object. */
export class JobContainer extends Container {
  /** The command's stdout and stderr, if they are piped to us. */
  outputs: ChildProcess['stdout'][] = [];
  job: Job | undefined = undefined;
  protected readonly system: System;
  readonly #lingerMs: number | undefined;
  #kills = 0;

  constructor(system: System, plan: Backstop) {
    super();
    this.system = system;
    this.#lingerMs = plan.lingerMs;
  }

  /**
   * Only `observed`, because the command runs, and may start others, before it can be put in the
   * Job.
   */
  override get containment(): KillReport['containment'] {
    return this.failure ? 'kernel' : 'observed';
  }

  /**
   * Adds to the Job the processes that the command started before it was in the Job itself. Any
   * that the Job refuses are still followed as members.
   */
  override begin(members: () => ProcessRow[]): void {
    const { job } = this;
    for (let sweeps = 0; job && sweeps < MOST_SWEEPS; sweeps++) {
      const added = members().filter((row) => attempt(() => !job.has(row) && job.add(row)).value);
      if (added.length === 0) return;
    }
  }

  override holds(rowOf: (pid: number) => ProcessRow | undefined): readonly ProcessRow[] {
    const rows = this.#pids().flatMap((pid) => rowOf(pid) ?? []);
    // The Job's PIDs were listed after the pass, so a row may be of an earlier holder of its PID.
    return rows.filter((row) => attempt(() => this.job?.has(row)).value);
  }

  override isEmpty(): boolean {
    return this.stage !== 'pending' && this.#pids().length === 0;
  }

  /**
   * When the owner ends, a Job kills all that are in it or none. So it is released as soon as only
   * spared members are left.
   */
  override tell(standings: ReadonlyMap<string, Standing>): void {
    const spared = [...standings].filter(([, standing]) => standing === 'spared');
    const pids = new Set(spared.map(([token]) => parseToken(token)?.pid));
    if (pids.size > 0 && this.#pids().every((pid) => pids.has(pid))) this.release();
  }

  override unclaim(): void {
    this.#kills++;
  }

  override killAll(): void {
    this.job?.terminate();
  }

  override release(): void {
    this.job?.release();
  }

  override cpuTimeMs(): number | undefined {
    return this.job?.cpuTimeMs();
  }

  override exit(status: ExitStatus): void {
    super.exit(status);
    const [{ system, outputs }, lingerMs] = [this, this.#lingerMs];
    const report = this.sortLeftovers.bind(this);
    if (lingerMs === 0) report(new Set());
    if (!lingerMs) return;
    const [pids, kills] = [() => this.#pids(), () => this.#kills];
    watchLeftovers({ system, outputs, lingerMs, report, pids, kills });
  }

  #pids(): number[] {
    return this.job?.pids() ?? [];
  }
}

/** Starts a command on Windows. */
export function startInJob(system: System, launch: Launch, plan: Backstop): Started {
  const container = new JobContainer(system, plan);
  const job = new Job();
  let child: ChildProcess | undefined;
  try {
    child = spawnOnWindows(launch);
    const { pid } = child;
    if (pid === undefined) {
      job.release();
      container.fail(neverStarted(launch));
      // The ChildProcess emits the real reason on the next tick.
      overhear(child, (event, error) => {
        if (event === 'error') container.failure = error as Error;
      });
      return { container, child };
    }
    job.add(pid);
    [container.job, container.outputs] = [job, [child.stdout, child.stderr]];
    container.start(pid, system.read({ scope: 'pids', pids: [pid] }).rows[0] ?? null);
    whenEnded(system, { row: null, child }, (status) => container.exit(status));
    return { container, child };
  } catch (error) {
    child?.kill();
    job.terminate();
    job.release();
    throw error;
  }
}
