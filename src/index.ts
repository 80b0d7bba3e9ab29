export type { Capabilities } from './core/capabilities.js';
export type { Column, Columns, ProcessState } from './core/columns.js';
export { type KillErrorCode, ProcessTableError, ProcessTreeKillError } from './core/errors.js';
export type { ExitStatus } from './core/exit-status.js';
export type { KillReport, Outcome, ReportedProcess } from './core/report.js';
export type {
  BaseRow,
  ProcessRef,
  ProcessRow,
  RowWith,
  Variables,
} from './core/rows.js';
export type { Signal } from './core/signals.js';
export type { Target, Targets } from './core/target.js';
export { find, findAsync } from './find/find.js';
export type { Listener } from './find/holders.js';
export { type ListenersOptions, listeners, listenersAsync } from './find/listeners.js';
export type { FindQuery } from './find/query.js';
export { type ListenerWaitOptions, waitForListener } from './find/wait-for-listener.js';
export { identify, type ProcessStatus, status } from './identity/identify.js';
export { type WaitOptions, waitForExit } from './identity/wait.js';
export type { KillMessage } from './kill/diagnostics.js';
export { killGroup, killTree, killTreeSync } from './kill/kill-tree.js';
export type { KillOptions, KillOrder } from './kill/options.js';
export type { SamplerColumn } from './monitor/feeds.js';
export { type Reaper, type ReapOptions, reapOrphans } from './monitor/reaper.js';
export {
  createSampler,
  type SampledRow,
  type Sampler,
  type SamplerOptions,
} from './monitor/sampler.js';
export { type WatchedRow, type WatchOptions, type WatchUpdate, watch } from './monitor/watch.js';
export { type ContainedTree, contain } from './owned/contain.js';
export type {
  OwnOptions,
  ProcessTree,
  TreeLimits,
  TreeResult,
  TreeUsage,
} from './owned/process-tree.js';
export type { ContainOptions, SpawnTreeOptions } from './owned/spawn-options.js';
export { type SpawnedTree, spawnTree } from './owned/spawn-tree.js';
export { type TrackOptions, track } from './owned/track.js';
export {
  type GroupStatus,
  groupStatus,
  type SignalGroupOptions,
  signalGroup,
} from './signal/groups.js';
export { sendSignal } from './signal/send-signal.js';
export { signalTree } from './signal/signal-tree.js';
export { capabilities } from './system/capabilities.js';
export type { TableDiff } from './table/diff.js';
export type { TableJSON } from './table/saved.js';
export { type SnapshotOptions, snapshot, snapshotAsync } from './table/snapshot.js';
export { ProcessTable } from './table/table.js';
