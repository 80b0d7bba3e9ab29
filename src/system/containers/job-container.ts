import type { ChildProcess } from 'node:child_process';
import { attempt } from '../../core/attempt.js';
import type { ProcessRow } from '../../core/rows.js';
import { type Container, type Launch, vacant } from '../container.js';
import { Alarm, pollDelay, runAsync, type Steps } from '../steps.js';
import type { System } from '../system.js';
import { guardedSpawn } from './guarded-spawn.js';
import { Job } from './job.js';

const MOST_SWEEPS = 8;
// How long leftovers are watched for output.
const WATCH_MS = 200;

/** A command in a Job Object. */
export class JobContainer implements Container {
  /** The command is running before it can be put in the Job. */
  readonly containment = 'observed';
  readonly isLost = false;
  readonly keeperPid = undefined;
  readonly child: ChildProcess;
  readonly root: ProcessRow | null;
  readonly #system: System;
  readonly #job: Job;

  constructor(system: System, job: Job, child: ChildProcess, root: ProcessRow | null) {
    this.#system = system;
    this.#job = job;
    this.child = child;
    this.root = root;
  }

  get hasExited(): boolean {
    return (this.child.exitCode ?? this.child.signalCode) !== null;
  }

  /** Sweeps in those born before the command was in the Job. Any that it refuses stay members. */
  begin(members: () => ProcessRow[]): void {
    for (let sweeps = 0; sweeps < MOST_SWEEPS; sweeps++) {
      const added = members().filter(
        (row) => attempt(() => !this.#job.has(row) && this.#job.add(row)).value,
      );
      if (added.length === 0) return;
    }
  }

  holds(rowOf: (pid: number) => ProcessRow | undefined): readonly ProcessRow[] {
    const rows = this.#job.pids().flatMap((pid) => rowOf(pid) ?? []);
    // The list is younger than the pass, whose row may be of an earlier holder of the PID.
    return rows.filter((row) => attempt(() => this.#job.has(row)).value);
  }

  isEmpty(): boolean {
    return this.#job.pids().length === 0;
  }

  killAll(): void {
    this.#job.terminate();
  }

  release(): void {
    this.#job.release();
  }

  busyLeftovers(): Promise<ReadonlySet<number>> {
    return runAsync(this.#system, this.#watchForOutput(), new Alarm());
  }

  cpuTimeMs(): number | undefined {
    return this.#job.cpuTimeMs();
  }

  /** Windows does not say where a process's input comes from, so the busy are those that write. */
  *#watchForOutput(): Steps<Set<number>> {
    const system = this.#system;
    const written = (): Map<number, unknown> => {
      const { rows } = system.read({
        scope: 'pids',
        pids: this.#job.pids(),
        columns: ['writtenBytes'],
      });
      return new Map(rows.map((row) => [row.pid, 'writtenBytes' in row && row.writtenBytes]));
    };
    const [startedAt, before] = [system.now(), written()];
    while (!this.isEmpty() && system.now() - startedAt < WATCH_MS) {
      yield pollDelay(system.now() - startedAt);
    }
    // Behind a reader that is slow, a writer is blocked, and cannot be told from the idle.
    const isBackedUp = [this.child.stdout, this.child.stderr].some(
      (stream) => stream && stream.readableLength >= stream.readableHighWaterMark,
    );
    const busy = [...written()].filter(([pid, bytes]) => isBackedUp || bytes !== before.get(pid));
    return new Set(busy.map(([pid]) => pid));
  }
}

/** Starts a command on Windows. */
export function startInJob(system: System, { command, args, options }: Launch): Container {
  const job = new Job();
  let child: ChildProcess | undefined;
  try {
    child = guardedSpawn(command, args, options);
    if (child.pid !== undefined) {
      job.add(child.pid);
      return new JobContainer(
        system,
        job,
        child,
        system.read({ scope: 'pids', pids: [child.pid] }).rows[0] ?? null,
      );
    }
  } catch (error) {
    child?.kill();
    job.terminate();
    job.release();
    throw error;
  }
  job.release();
  return vacant(child);
}
