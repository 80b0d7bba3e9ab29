import type { BaseRow } from '../core/rows.js';
import type { Reading, SamplerQuery, SamplerSource, System } from './system.js';

/** Samples a list of PIDs that changes now and then. It keeps its handles while the list stays. */
export class ListSampler {
  readonly #system: System;
  readonly #query: Omit<SamplerQuery, 'pids'>;
  #current: { list: string; source: SamplerSource } | undefined;

  constructor(system: System, query: Omit<SamplerQuery, 'pids'>) {
    this.#system = system;
    this.#query = query;
  }

  read(pids: readonly number[]): Reading<BaseRow> {
    const list = Int32Array.from(pids).sort().join();
    if (this.#current?.list !== list) {
      const source = this.#system.openSampler({ ...this.#query, pids });
      this.close();
      this.#current = { list, source };
    }
    return this.#current.source.read();
  }

  close(): void {
    this.#current?.source.close();
  }
}
