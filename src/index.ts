export { type KillErrorCode, ProcessTableError, ProcessTreeKillError } from './core/errors.js';
export type { KillReport, Outcome, ReportedProcess } from './core/report.js';
export type {
  BaseRow,
  Column,
  Columns,
  ProcessRef,
  ProcessRow,
  ProcessState,
  RowWith,
} from './core/rows.js';
export type { Signal } from './core/signals.js';
export type { Target } from './core/target.js';
export { identify, type ProcessStatus, status } from './identity/identify.js';
export {
  type GroupStatus,
  groupStatus,
  type SignalGroupOptions,
  signalGroup,
} from './kill/groups.js';
export { killGroup, killTree, killTreeSync } from './kill/kill-tree.js';
export type { KillOptions, KillOrder } from './kill/options.js';
export { sendSignal, signalTree } from './kill/signals.js';
export { type WaitOptions, waitForExit } from './kill/wait.js';
export {
  createSampler,
  type SampledRow,
  type Sampler,
  type SamplerColumn,
  type SamplerOptions,
} from './monitor/sampler.js';
export { type WatchedRow, type WatchOptions, type WatchUpdate, watch } from './monitor/watch.js';
export type { OwnOptions, ProcessTree } from './owned/process-tree.js';
export type { SpawnTreeOptions } from './owned/spawn-options.js';
export { type SpawnedTree, spawnTree } from './owned/spawn-tree.js';
export { type TrackOptions, track } from './owned/track.js';
export { type Capabilities, capabilities } from './system/capabilities.js';
export type { TableDiff } from './table/diff.js';
export type { TableJSON } from './table/saved.js';
export { type SnapshotOptions, snapshot, snapshotAsync } from './table/snapshot.js';
export { ProcessTable } from './table/table.js';
