// The calls that name a process without /proc. Old C libraries have no wrappers for them.
#ifndef PROCTABLE_LINUX_PIDFD_H_
#define PROCTABLE_LINUX_PIDFD_H_

#include "backend.h"
#include "linux/procfs.h"
#include "posix/fd.h"

namespace proctable {

// Whether a process, and not just a thread, has this number. Sees through `hidepid`.
bool IsProcess(Pid pid);

// Whether no process, thread, group, session or unfinished fork has this number. It can be trusted
// only where CanTellUnused().
bool IsUnused(const Procfs& proc, Pid id);
bool CanTellUnused(const Procfs& proc);

// Empty when the process is gone, or pidfds are missing or refused, or descriptors have run out.
Fd OpenPidfd(Pid pid);

// `handle` is a pidfd or a /proc/PID directory. ENOTSUP when the kernel or a sandbox refuses the
// call itself.
Error SignalThrough(int handle, int signal);
Error SignalGroupThrough(int pidfd, int signal);

Error PollExit(int pidfd, bool& exited);

// The limit on this process's descriptors.
int64_t DescriptorLimit();

// Whether a descriptor just opened may stay open and leave enough for the program and for reading.
bool MayHold(int fd);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_PIDFD_H_
