import { attempt } from '../core/attempt.js';
import { exitFieldsOf } from '../core/child.js';
import type { ProcessTableError } from '../core/errors.js';
import { type ExitStatus, exitedWith } from '../core/exit-status.js';
import type { ProcessRef } from '../core/rows.js';
import type { ExitRecord, System } from '../system/system.js';

/**
 * The status that a `ChildProcess` has recorded. Node has reaped that child, so the system may no
 * longer know it.
 */
export function statusKeptBy(target: unknown): ExitStatus | null {
  const fields = exitFieldsOf(target);
  if (!fields) return null;
  const { exitCode, signalCode: signal } = fields;
  if (typeof exitCode === 'number') return exitedWith(exitCode);
  return typeof signal === 'string' ? { exitCode: null, signal: signal as NodeJS.Signals } : null;
}

/** Whether the target is a `ChildProcess` that has started, and has not yet recorded its exit. */
export function awaitsItsStatus(target: unknown): boolean {
  const fields = exitFieldsOf(target);
  return fields?.exitCode === null && fields.signalCode === null;
}

/** Learns how processes ended. Each must be opened before it is reaped. */
export class ExitStatuses {
  /** Why the last read failed, if it did. */
  failure: ProcessTableError | undefined;
  readonly #system: System;
  /** This map and the next are keyed by start token. */
  readonly #records = new Map<string, ExitRecord>();
  readonly #statuses = new Map<string, ExitStatus>();

  constructor(system: System) {
    this.#system = system;
  }

  /**
   * Starts keeping the process's status. That may hold a descriptor until it exits, and throws if
   * none is free.
   */
  open(ref: ProcessRef): void {
    if (this.#records.has(ref.startToken)) return;
    const record = this.#system.openExitRecord(ref);
    if (record) this.#records.set(ref.startToken, record);
  }

  /**
   * Like `open`, but does nothing if descriptors are short. For a child, whose status Node will
   * learn anyway.
   */
  openIfCheap(ref: ProcessRef): void {
    attempt(() => {
      // The addon holds a kernel handle only while descriptors are plentiful, so opening one tests
      // for that.
      const handle = this.#system.open(ref);
      const arePlenty = handle?.held;
      handle?.close();
      if (arePlenty) this.open(ref);
    });
  }

  /** Call it as soon as the process has exited: some systems tell only until it is reaped. */
  collect(token: string): void {
    const record = this.#records.get(token);
    if (!record) return;
    const { value: ending, failure } = attempt(() => record.read());
    if (failure) this.failure = failure;
    if (!ending || ending === 'pending') return;
    if (ending !== 'withheld') this.#statuses.set(token, ending);
    this.#records.delete(token);
    record.close();
  }

  /**
   * Call it once all have exited. False if some status is still pending, so that it is worth
   * calling again.
   */
  collectRest(): boolean {
    this.failure = undefined;
    for (const token of this.#records.keys()) this.collect(token);
    return this.#records.size === 0;
  }

  get(token: string): ExitStatus | undefined {
    return this.#statuses.get(token);
  }

  close(): void {
    for (const record of this.#records.values()) record.close();
    this.#records.clear();
  }
}
