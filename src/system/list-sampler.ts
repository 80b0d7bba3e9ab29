import type { Sample, SamplerQuery, SamplerSource, System } from './system.js';

/** Samples a list of PIDs that changes now and then. It keeps its handles while the list stays. */
export class ListSampler {
  readonly #system: System;
  readonly #query: Omit<SamplerQuery, 'pids'>;
  #current: { list: string; source: SamplerSource } | undefined;

  constructor(system: System, query: Omit<SamplerQuery, 'pids'>) {
    this.#system = system;
    this.#query = query;
  }

  read(pids: readonly number[]): Sample {
    return this.sourceOf(pids).read();
  }

  /** The sampler for these PIDs. A later call with another list closes it. */
  sourceOf(pids: readonly number[]): SamplerSource {
    const list = Int32Array.from(pids).sort().join();
    if (this.#current?.list !== list) {
      const source = this.#system.openSampler({ ...this.#query, pids });
      this.close();
      this.#current = { list, source };
    }
    return this.#current.source;
  }

  close(): void {
    this.#current?.source.close();
  }
}
