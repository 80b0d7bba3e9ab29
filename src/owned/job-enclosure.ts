import type { ChildProcess } from 'node:child_process';
import type { ProcessRow } from '../core/rows.js';
import type { Pass } from '../kill/scanner.js';
import { builtin } from '../system/builtins.js';
import { Job } from '../system/job.js';
import type { System } from '../system/system.js';
import { type Enclosure, type Occupant, readCommand, vacant } from './enclosure.js';
import type { Launch } from './spawn-options.js';
import { unlessUnreadable } from './unreadable.js';

const MOST_SWEEPS = 8;

/** A command in a Job Object. */
class JobEnclosure implements Enclosure {
  /** The command is running before it can be put in the Job. */
  readonly containment = 'observed';
  readonly isLost = false;
  readonly child: ChildProcess;
  readonly root: ProcessRow | null;
  readonly #job: Job;

  constructor(job: Job, child: ChildProcess, root: ProcessRow | null) {
    this.#job = job;
    this.child = child;
    this.root = root;
  }

  get hasExited(): boolean {
    return (this.child.exitCode ?? this.child.signalCode) !== null;
  }

  /** Sweeps in those born before the command was in the Job. Any that it refuses stay members. */
  begin(occupant: Occupant): void {
    for (let sweeps = 0, hasAdded = true; hasAdded && sweeps < MOST_SWEEPS; sweeps++) {
      hasAdded = false;
      for (const row of occupant.members()) {
        unlessUnreadable(() => {
          if (!this.#job.has(row) && this.#job.add(row)) hasAdded = true;
        });
      }
    }
  }

  holds(pass: Pass): readonly ProcessRow[] {
    const rows = this.#job.pids().flatMap((pid) => pass.get(pid) ?? []);
    // The list is younger than the pass, whose row may be of an earlier holder of the PID.
    return rows.filter((row) => {
      let isInside = false;
      unlessUnreadable(() => {
        isInside = this.#job.has(row);
      });
      return isInside;
    });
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
}

/** Starts a command on Windows. */
export function startInJob(system: System, { command, args, options }: Launch): Enclosure {
  const job = new Job();
  let child: ChildProcess | undefined;
  try {
    child = builtin('node:child_process').spawn(command, args, options);
    if (child.pid !== undefined) {
      job.add(child.pid);
      return new JobEnclosure(job, child, readCommand(system, child.pid));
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
