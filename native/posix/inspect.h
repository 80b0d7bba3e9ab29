// What the table does not say about a process: what it waits for, which signals it ignores, and
// whether it is the init of others.
#ifndef PROCTABLE_POSIX_INSPECT_H_
#define PROCTABLE_POSIX_INSPECT_H_

#include <vector>

#include "backend.h"

namespace proctable {

// False also if the system will not say.
bool IgnoresSignal(Pid pid, int signal);

// Whether every thread is in an interruptible sleep, which proves that none is in the middle of a
// fork. Always false on macOS.
bool IsAsleep(Pid pid);

// Whether the process may be in sigwait(). During that call Linux shows the awaited signals as
// unblocked, so the process looks as if they would kill it.
bool MayAwaitSignal(Pid pid);

// Those of `pids` that are PID 1 in a PID namespace below ours. Only Linux has any.
std::vector<Pid> NamespaceInitsAmong(const std::vector<Pid>& pids);

}  // namespace proctable

#endif  // PROCTABLE_POSIX_INSPECT_H_
