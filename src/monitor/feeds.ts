// Where a sampler and `watch` get their rows: the whole machine, some processes, or one tree.
import { arrayOf, checkDuration, oneOf } from '../core/checks.js';
import { COLUMNS, type Column } from '../core/columns.js';
import type { SamplerSource, System } from '../system/system.js';
import { checkRoot, type Root } from '../table/root.js';
import { type Choice, checkChoices, pinNow, Selection } from '../table/selection.js';
import { Frame } from './frame.js';
import { openTreeSource } from './tree-source.js';

/** For a sampler `name` is opt-in too: it changes on exec, with no event to say so. */
export type SamplerColumn = Column | 'name';

/** The options that `createSampler` and `watch` share. */
export interface FeedRequest {
  include: SamplerColumn[];
  root: Root;
  pids: Choice[];
  maxAgeMs: number;
}

export const FEED_CHECKS = {
  include: arrayOf(oneOf<SamplerColumn>([...COLUMNS, 'name'])),
  root: checkRoot,
  pids: checkChoices,
  maxAgeMs: checkDuration,
};

export interface Feed {
  read(): Frame;
  /** Reads the columns off the main thread. */
  readAsync(): Promise<Frame>;
  close(): void;
}

// A followed tree is kept alive by its timer, so it would outlast a feed that nobody closes.
const abandoned = new FinalizationRegistry<SamplerSource>((source) => source.close());

/**
 * Opens a feed. Each target is pinned now, except a number in `pids`, which stands for whoever
 * holds it.
 */
export function openFeed(
  system: System,
  { include = [], root, pids, maxAgeMs = 0 }: Partial<FeedRequest>,
  maxHandles?: number,
): Feed {
  const selection = pids && new Selection(system, pinNow(system, pids));
  const query = { columns: include, pids: selection?.pids, maxAgeMs, maxHandles };
  const source = root ? openTreeSource(system, root, query) : system.openSampler(query);
  const scope = { system, selection, isWhole: !root && !selection };
  const feed: Feed = {
    read: () => new Frame(scope, source.read()),
    readAsync: async () => new Frame(scope, await source.readAsync()),
    close() {
      abandoned.unregister(feed);
      source.close();
    },
  };
  if (root) abandoned.register(feed, source, feed);
  return feed;
}
