import type { ProcessRef } from '../core/rows.js';
import { type Signal, signalNumber } from '../core/signals.js';
import { startOf } from '../core/token.js';
import type { Addon } from './addon.js';
import { callNative } from './native-errors.js';
import type { Delivery, Handle } from './system.js';

/** The bits of `Frozen` in native/glue/handles.cc. */
const FROZEN_BITS = { process: 1, group: 2 } as const;

/** Opens handles, and delivers their exit events. */
export class NativeHandles {
  readonly #addon: Addon;

  constructor(addon: Addon) {
    this.#addon = addon;
  }

  open(ref: ProcessRef): Handle | null {
    const id = callNative(() => this.#addon.open(ref.pid, startOf(ref.startToken)));
    return id === null ? null : new NativeHandle(this.#addon, id);
  }

  deliverExits(timeoutMs: number): void {
    callNative(() => this.#addon.deliverExits(timeoutMs));
  }
}

class NativeHandle implements Handle {
  readonly #addon: Addon;
  readonly #id: number;
  #frozen = 0;

  constructor(addon: Addon, id: number) {
    this.#addon = addon;
    this.#id = id;
  }

  get held(): boolean {
    return this.#addon.isHeld(this.#id);
  }

  signal(signal: Signal): Delivery {
    return callNative(() => this.#addon.signal(this.#id, signalNumber(signal)));
  }

  signalGroup(signal: Signal): Delivery | null {
    return callNative(() => this.#addon.signalGroupOf(this.#id, signalNumber(signal)));
  }

  mark(mark: number): boolean {
    return callNative(() => this.#addon.mark(this.#id, mark));
  }

  hasExited(): boolean {
    return callNative(() => this.#addon.hasExited(this.#id));
  }

  watch(onExit: () => void): boolean {
    return callNative(() => this.#addon.watch(this.#id, onExit));
  }

  setFrozen(what: 'process' | 'group', frozen: boolean): void {
    this.#frozen = frozen ? this.#frozen | FROZEN_BITS[what] : this.#frozen & ~FROZEN_BITS[what];
    this.#addon.setFrozen(this.#id, this.#frozen);
  }

  close(): void {
    // Closing would continue a frozen group. But a leader's handle is closed only once its group
    // has ended, when the group's id may be a stranger's.
    if (this.#frozen & FROZEN_BITS.group) this.setFrozen('group', false);
    this.#addon.close(this.#id);
  }
}
