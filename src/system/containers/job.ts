import { attempt } from '../../core/attempt.js';
import type { ProcessRef } from '../../core/rows.js';
import { startOf } from '../../core/token.js';
import type { NativeJob } from '../addon.js';
import { loadAddon } from '../load.js';
import { callNative } from '../native-errors.js';

/**
 * A Windows Job Object that kills what is in it when this thread ends. After `release` it acts as
 * if empty.
 */
export class Job {
  readonly #addon = loadAddon();
  #job: NativeJob | undefined = callNative(() => this.#addon.createJob());
  #cpuTimeMs: number | undefined;

  /**
   * Pass a bare PID only for our own child, whose PID Node's handle keeps from reuse. Returns false
   * if the process has exited.
   */
  add(target: ProcessRef | number): boolean {
    const [pid, start] =
      typeof target === 'number' ? [target, 0n] : [target.pid, startOf(target.startToken)];
    return this.#call((job) => this.#addon.addToJob(job, pid, start)) ?? false;
  }

  has({ pid, startToken }: ProcessRef): boolean {
    return this.#call((job) => this.#addon.isInJob(job, pid, startOf(startToken))) ?? false;
  }

  pids(): number[] {
    return [...(this.#call((job) => this.#addon.listJob(job)) ?? [])];
  }

  /** The CPU time of every process that has ever been in the Job. */
  cpuTimeMs(): number | undefined {
    this.#cpuTimeMs = this.#call((job) => this.#addon.jobCpuTime(job)) ?? this.#cpuTimeMs;
    return this.#cpuTimeMs;
  }

  terminate(): void {
    this.#call((job) => this.#addon.terminateJob(job));
  }

  /** Closes it without killing. */
  release(): void {
    attempt(() => this.cpuTimeMs());
    this.#call((job) => this.#addon.releaseJob(job));
    this.#job = undefined;
  }

  #call<T>(use: (job: NativeJob) => T): T | undefined {
    const job = this.#job;
    return job && callNative(() => use(job));
  }
}
