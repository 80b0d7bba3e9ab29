#ifndef PROCTABLE_LINUX_ROW_H_
#define PROCTABLE_LINUX_ROW_H_

#include "backend.h"
#include "linux/procfs.h"

namespace proctable {

// The columns that `stat` does not hold.
constexpr uint32_t kColumnsBeyondStat = kUid | kArgv | kExe | kCwd;

// ESRCH: no such process. EPERM: there is one, but it will not be read. Anything else is a
// shortage. `held_stat` is the process's `stat` file, if the caller keeps it open.
Error ReadRow(const Procfs& proc, Pid pid, uint32_t columns, Row& row, int held_stat = -1);

// What the kernel tells anybody about a process whose row it withholds.
Unreadable DescribeUnreadable(Pid pid);

// The unit of start times and CPU times.
double TicksPerMs();

}  // namespace proctable

#endif  // PROCTABLE_LINUX_ROW_H_
