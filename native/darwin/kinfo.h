// Rows as the kern.proc sysctl gives them: to any user, zombies included, each from one process.
#ifndef PROCTABLE_DARWIN_KINFO_H_
#define PROCTABLE_DARWIN_KINFO_H_

#include <cstdint>
#include <vector>

#include "backend.h"

namespace proctable {

// Pass this as `pgid` to get every process.
constexpr Pid kEveryGroup = -1;

// These replace `rows`, in ascending order. Of the opt-in columns they fill kUid, kUser, kGid,
// kNice, kTty and kTpgid, and `sid` only for a session leader. `pids` ascend.
Error ReadGroupRows(Pid pgid, uint32_t columns, std::vector<Row>& rows);
Error ReadPidRows(const std::vector<Pid>& pids, uint32_t columns, std::vector<Row>& rows);

// The PIDs in use at one instant, in ascending order.
Error ListPids(Pid pgid, std::vector<Pid>& pids);

inline bool ByPid(const Row& a, const Row& b) { return a.pid < b.pid; }

}  // namespace proctable

#endif  // PROCTABLE_DARWIN_KINFO_H_
