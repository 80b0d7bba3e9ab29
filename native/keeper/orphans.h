// What only Linux can do for the keeper. Elsewhere these do nothing.
#ifndef PROCTABLE_KEEPER_ORPHANS_H_
#define PROCTABLE_KEEPER_ORPHANS_H_

#include "backend.h"

namespace proctable {

// Has every orphan below the caller become its child. False if the system will not.
bool AdoptOrphans();

// Gives a child its own mark if it can, so that its orphans are found even if the keeper dies.
void MarkChild(Pid pid);

// For a row that was read with kMark.
bool BearsMarkOf(const Row& row, Pid pid, uint64_t start);

// Kills the caller's children and their groups. Unlike a read of the table, it is quick enough to
// catch a lineage that forks and exits without pause.
void KillChildren();

// Whether every child of the caller is a zombie. A zombie has no children, so for a subreaper that
// proves that no descendant lives.
bool AreChildrenDead();

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_ORPHANS_H_
