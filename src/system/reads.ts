// A query is a series of reads, each shaped by the last. It is written once, as a generator that
// asks for them, and two small drivers make them on the main thread or off it.
import type { FileQuery, FileReading } from './files.js';
import type { ListenerQuery, ListenerReading } from './listeners.js';
import type { Query, Reading, System } from './system.js';

interface Read {
  now(system: System): unknown;
  inBackground(system: System): Promise<unknown>;
}

export type Reads<Result> = Generator<Read, Result, unknown>;

export function* readRows(query: Query): Reads<Reading> {
  return (yield {
    now: (system) => system.read(query),
    inBackground: (system) => system.readAsync(query),
  }) as Reading;
}

export function* readListeners(query: ListenerQuery): Reads<ListenerReading> {
  return (yield {
    now: (system) => system.listeners(query),
    inBackground: (system) => system.listenersAsync(query),
  }) as ListenerReading;
}

export function* readFileUsers(query: FileQuery): Reads<FileReading> {
  return (yield {
    now: (system) => system.fileUsers(query),
    inBackground: (system) => system.fileUsersAsync(query),
  }) as FileReading;
}

export function readNow<Result>(system: System, reads: Reads<Result>): Result {
  let step = reads.next();
  while (!step.done) step = reads.next(step.value.now(system));
  return step.value;
}

/** Runs up to the first read before it returns. */
export async function readInBackground<Result>(
  system: System,
  reads: Reads<Result>,
): Promise<Result> {
  let step = reads.next();
  while (!step.done) step = reads.next(await step.value.inBackground(system));
  return step.value;
}
