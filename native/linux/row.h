#ifndef PROCTABLE_LINUX_ROW_H_
#define PROCTABLE_LINUX_ROW_H_

#include <ctime>

#include "backend.h"
#include "linux/procfs.h"

namespace proctable {

// ESRCH: no such process. EPERM: there is one, but it will not be read. Anything else is a
// shortage. `held_stat` is the process's `stat` file, if the caller keeps it open. Of the
// query only `columns` and `env` count, and for kUser the row gets its uid, not yet a name.
Error ReadRow(const Procfs& proc, Pid pid, const Query& query, Row& row, int held_stat = -1);

// What the kernel tells anybody about a process whose row it withholds.
Unreadable DescribeUnreadable(Pid pid);

// Returns kUnknown if there is no such clock.
double ReadClockMs(clockid_t clock);

// The CPU time of whichever process holds `pid`, to the nanosecond where `stat` counts in steps of
// 10 ms; or kUnknown. Anyone may read it, even under `hidepid`.
double ReadCpuClockMs(Pid pid);

// The unit of start times and CPU times.
double TicksPerMs();

}  // namespace proctable

#endif  // PROCTABLE_LINUX_ROW_H_
