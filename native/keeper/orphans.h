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

// The mark that this process's descendants bear if they got it from this process. On macOS the row
// needs the column kVersion.
double MarkThatNames(const Row& row);

// Sets `pids`, in ascending order, to the marked processes for which `is_wanted` is true. It tries
// those born since the PID `until` was handed out, or all if that is 0, and then advances `until`.
Error ListMarked(Pid& until, const std::function<bool(Pid, double mark)>& is_wanted,
                 std::vector<Pid>& pids);

// An id for the socket at a process's descriptor, which is the same in every process that holds the
// socket. 0 for any other kind of file, and if the system will not say.
uint64_t SocketAt(Pid pid, int fd);

// Becomes readable when the process exits. Empty if it has, or if the system has no such thing.
Fd WatchExit(const Row& row);

// Whether `row`, which was read with kMark, bears the mark of the process with this PID and start.
bool BearsMarkOf(const Row& row, Pid pid, uint64_t start);

// Kills the caller's children and their groups. Unlike a read of the table, it is quick enough to
// catch a chain of processes that each fork and exit at once.
void KillChildren();

// Whether every child of the caller is a zombie. A zombie has no children, so for a subreaper that
// proves that no descendant lives.
bool AreChildrenDead();

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_ORPHANS_H_
