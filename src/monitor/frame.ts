import type { BaseRow } from '../core/rows.js';
import { dateNow } from '../system/originals.js';
import type { Sample, System } from '../system/system.js';
import type { TableDiff } from '../table/diff.js';
import { tableOf } from '../table/from-reading.js';
import type { Selection } from '../table/selection.js';
import type { ProcessTable } from '../table/table.js';

/** Which of a sample's rows are wanted. */
interface Scope {
  system: System;
  selection: Selection | undefined;
  /** True if the rows are those of every process. */
  isWhole: boolean;
}

/** One read of a feed. Its table costs something for every process, so it is built on demand. */
export class Frame {
  readonly #scope: Scope;
  readonly #takenAt = dateNow();
  #sample: Sample;
  #table: ProcessTable<BaseRow> | undefined;

  constructor(scope: Scope, sample: Sample) {
    this.#scope = scope;
    this.#sample = sample;
  }

  /** Replaces the rows by copies with more fields. Call it before anything else. */
  extend(copy: (rows: BaseRow[]) => BaseRow[]): void {
    this.#sample = { ...this.#sample, rows: copy(this.#sample.rows), changes: null };
  }

  table(): ProcessTable<BaseRow> {
    this.#table ??= this.#tableOf(this.#sample.rows);
    return this.#table;
  }

  /** What has happened since the feed's last frame. If there was none, everyone has started. */
  diff(last: Frame | undefined): TableDiff<BaseRow> {
    const { changes } = this.#sample;
    // The rows that two tables share add nothing to their difference.
    if (changes) return this.#tableOf(changes.after).diff(this.#tableOf(changes.before));
    return this.table().diff(last?.table() ?? this.#tableOf([]));
  }

  #tableOf(all: BaseRow[]): ProcessTable<BaseRow> {
    const { system, selection, isWhole } = this.#scope;
    const { unreadable, hidden, settled } = this.#sample;
    const rows = selection ? selection.filter(all) : all;
    return tableOf(system, { rows, unreadable, hidden, settled }, isWhole, this.#takenAt);
  }
}
