// How the keeper holds on to orphans, where the systems differ. Most of it only Linux can do.
#ifndef PROCTABLE_KEEPER_ORPHANS_H_
#define PROCTABLE_KEEPER_ORPHANS_H_

#include <functional>
#include <vector>

#include "backend.h"
#include "posix/fd.h"

namespace proctable {

// Has every orphan below the caller become its child. False if the system will not.
bool AdoptOrphans();

// Gives a child its own mark if it can, so that its orphans are found wherever they go.
bool MarkChild(Pid pid, uint64_t start);

// The mark that its children bear, if it has handed one down. macOS needs kVersion for this.
double MarkThatNames(const Row& row);

// Gives the wanted bearers of a mark, ascending, among those born since the PID `until` was handed
// out, or with 0 among all. Moves `until` on.
Error ListMarked(Pid& until, const std::function<bool(Pid, double mark)>& is_wanted,
                 std::vector<Pid>& pids);

// The same in every holder of the socket. 0 for any other file, and if the system will not say.
uint64_t SocketAt(Pid pid, int fd);

// Becomes readable when the process exits. Empty if it has, or if the system has no such thing.
Fd WatchExit(const Row& row);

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
