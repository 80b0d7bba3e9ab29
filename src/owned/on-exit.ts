// One 'exit' listener for all trees, there only while some tree wants it.
import { currentSystem } from '../system/current.js';
import { runSync, type Steps, together } from '../system/steps.js';
import type { OwnedTree } from './tree.js';

const trees = new Set<OwnedTree>();

function* killOrComplain(tree: OwnedTree): Steps<void> {
  try {
    yield* tree.blockingKill();
  } catch (error) {
    // A throw would skip the other trees, and a warning event would come too late to be printed.
    process.stderr.write(`proctable: could not kill a tree on exit: ${String(error)}\n`);
  }
}

/** Side by side, so that stubborn trees share one grace. */
function killAll(): void {
  runSync(currentSystem(), together([...trees].map(killOrComplain)));
}

/** Returns a function that takes the request back. */
export function killOnProcessExit(tree: OwnedTree): () => void {
  if (trees.size === 0) process.on('exit', killAll);
  trees.add(tree);
  return () => {
    if (trees.delete(tree) && trees.size === 0) process.off('exit', killAll);
  };
}
