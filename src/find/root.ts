import type { Check } from '../core/checks.js';
import type { ProcessRow } from '../core/rows.js';
import { type Claim, checkTarget, checkTargets, isTree } from '../core/target.js';
import { lookUp } from '../identity/look-up.js';
import { type ObservedTree, observeTree } from '../members/observe.js';
import type { System } from '../system/system.js';

/** One process, or all the members of a `ProcessTree`. */
export type Root = Claim[];

export const checkRoot: Check<Root> = (root, name) =>
  isTree(root) ? checkTargets(root, name) : [checkTarget(root, name)];

export interface Members {
  rows: ProcessRow[];
  complete: boolean;
}

/** Follows the processes that a kill of the root would reach. */
export function observeRoot(system: System, root: Root): ObservedTree {
  // If some root can be read, an unreadable one only makes the tree incomplete. If none can, throw.
  const findings = lookUp(system, root);
  const error = findings.find((finding) => finding.error)?.error;
  if (error && !findings.some((finding) => finding.row)) throw error;
  return observeTree(system, root);
}

export function membersOf(system: System, root: Root): Members {
  const tree = observeRoot(system, root);
  try {
    return tree.read();
  } finally {
    tree.close();
  }
}
