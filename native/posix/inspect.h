// What the table does not say about a process: what it waits for, which signals it ignores, and
// whether it is the init of others.
#ifndef PROCTABLE_POSIX_INSPECT_H_
#define PROCTABLE_POSIX_INSPECT_H_

#include <vector>

#include "backend.h"

namespace proctable {

// False also if the system will not say.
bool IgnoresSignal(Pid pid, int signal);

// Whether every thread is in an interruptible sleep, and so not in a fork. False unless Linux says.
bool IsAsleep(Pid pid);

// Whether it may be in sigwait(), which hides the signals that it has blocked on Linux.
bool MayAwaitSignal(Pid pid);

// Those that are PID 1 in a PID namespace below ours. Only Linux has any.
std::vector<Pid> NamespaceInitsAmong(const std::vector<Pid>& pids);

}  // namespace proctable

#endif  // PROCTABLE_POSIX_INSPECT_H_
