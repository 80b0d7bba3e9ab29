import { attempt } from '../core/attempt.js';
import type { ProcessTableError } from '../core/errors.js';
import type { ProcessRow } from '../core/rows.js';
import type { Signal } from '../core/signals.js';
import type { Delivery, Handle, System } from '../system/system.js';

/** Holds on to one process, so that it can be signalled and its exit noticed. */
export class Pin {
  /** As last seen. */
  row: ProcessRow;
  exited = false;
  /** Whether an event will tell of its exit. If not, it has to be polled. */
  watched = false;
  /** Why the last attempt to reach it failed, if it did. */
  failure: ProcessTableError | undefined;
  readonly #system: System;
  readonly #onExit: (() => void) | undefined;
  readonly #wantsEvent: boolean;
  #handle: Handle | undefined;

  /** `onExit` is called once it is known to have exited. Without `wantsEvent`, that takes a poll. */
  constructor(system: System, row: ProcessRow, onExit?: () => void, wantsEvent = Boolean(onExit)) {
    this.#system = system;
    this.row = row;
    this.#onExit = onExit;
    this.#wantsEvent = wantsEvent;
  }

  get pid(): number {
    return this.row.pid;
  }

  get handle(): Handle | undefined {
    return this.#handle;
  }

  /** Opens the handle. If that fails, every later use tries again. */
  hold(): void {
    this.withHandle(() => undefined);
  }

  /** `failed`: the signal could not be tried; see `failure`. */
  signal(signal: Signal): Delivery | 'failed' {
    if (this.exited) return 'gone';
    const delivery = this.withHandle((handle) => handle.signal(signal));
    if (delivery === 'sent') return delivery;
    // A process that has just died may answer with either error.
    if (delivery) this.poll();
    return this.exited ? 'gone' : (delivery ?? 'failed');
  }

  /** Asks the system whether it has exited. */
  poll(): void {
    if (!this.exited && this.withHandle((handle) => handle.hasExited())) this.markExited();
  }

  markExited(): void {
    if (this.exited) return;
    this.exited = true;
    this.#onExit?.();
  }

  close(): void {
    this.#handle?.close();
    this.#handle = undefined;
    this.watched = false;
  }

  #open(): Handle | undefined {
    this.#handle = this.#system.open(this.row) ?? undefined;
    if (!this.#handle) this.markExited();
    else if (this.#wantsEvent && !this.exited) {
      this.watched = this.#handle.watch(() => this.markExited());
    }
    return this.#handle;
  }

  protected withHandle<T>(use: (handle: Handle) => T): T | undefined {
    const { value, failure } = attempt(() => {
      const handle = this.#handle ?? this.#open();
      return handle && use(handle);
    });
    this.failure = failure;
    return value;
  }
}

/**
 * Polls the pins that get no exit event, and returns the first that lives. The rest are not polled,
 * since one live process is enough to keep a wait going.
 */
export function pollUntilOneLives(pins: Iterable<Pin>): Pin | undefined {
  for (const pin of pins) {
    if (pin.exited || pin.watched) continue;
    pin.poll();
    if (!pin.exited && !pin.watched) return pin;
  }
  return undefined;
}
