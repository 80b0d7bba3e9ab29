// The rows of one tree, sample after sample.
import { isTree, type TreeTarget } from '../core/target.js';
import { lookUpOne } from '../identity/look-up.js';
import { type ObservedTree, observeTree } from '../members/observe.js';
import { ListSampler } from '../system/list-sampler.js';
import type { Sample, SamplerQuery, SamplerSource, System } from '../system/system.js';
import { wholeTable } from '../table/from-reading.js';
import { queryOfTrees, type Root, topsOf, treesIn } from '../table/root.js';

/** A tree that someone else follows. The read adds its zombies, and tells if anyone is hidden. */
function borrowTree(system: System, tree: TreeTarget): Omit<ObservedTree, 'isEmpty'> {
  return {
    read() {
      const tops = topsOf(tree);
      const table = wholeTable(system, system.read(queryOfTrees(system, tops)));
      return { rows: treesIn(table, tops), complete: table.complete };
    },
    close: () => undefined,
  };
}

function follow(system: System, root: Root): Omit<ObservedTree, 'isEmpty'> {
  if (isTree(root)) return borrowTree(system, root);
  // A root that cannot be identified is a failed read here, not a refused kill.
  const { error } = lookUpOne(system, root);
  if (error) throw error;
  return observeTree(system, [root]);
}

/** Pins the root now. Who belongs to it is always exact; only the columns may be sampled. */
export function openTreeSource(system: System, root: Root, query: SamplerQuery): SamplerSource {
  const tree = follow(system, root);
  const sampler = new ListSampler(system, query);
  const look = (): [SamplerSource, (sample: Sample) => Sample] => {
    const members = tree.read();
    const tokens = new Set(members.rows.map((row) => row.startToken));
    const keepMembers = (sample: Sample): Sample => ({
      ...sample,
      rows: sample.rows.filter((row) => tokens.has(row.startToken)),
      // A process may join or leave the tree without a change in its row.
      changes: null,
      hidden: sample.hidden || !members.complete,
    });
    return [sampler.sourceOf(members.rows.map((row) => row.pid)), keepMembers];
  };
  return {
    read() {
      const [source, keepMembers] = look();
      return keepMembers(source.read());
    },
    async readAsync() {
      const [source, keepMembers] = look();
      return keepMembers(await source.readAsync());
    },
    close() {
      tree.close();
      sampler.close();
    },
  };
}
