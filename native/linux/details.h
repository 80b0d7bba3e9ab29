#ifndef PROCTABLE_LINUX_DETAILS_H_
#define PROCTABLE_LINUX_DETAILS_H_

#include "backend.h"

namespace proctable {

// The columns that only a thread with an address space can show.
constexpr uint32_t kColumnsOfLiveThread =
    kArgv | kExe | kProgram | kCwd | kEnv | kFootprint | kCharge | kCeiling | kDescriptors;

// The columns that `stat` does not hold.
constexpr uint32_t kColumnsBeyondStat =
    kColumnsOfLiveThread | kUid | kUser | kGid | kReadBytes | kWrittenBytes;

// Reads those of `columns` that lie beyond `stat` from `dir`, the open directory of a process or
// thread. For kUser it reads the uid. `variables` are the names for kEnv. Only a shortage is an
// error: a column that the kernel withholds stays unknown.
Error ReadDetails(int dir, uint32_t columns, const std::vector<std::string>& variables, Row& row);

// The name under /dev of the terminal with this device number. Left empty if there is none.
Error NameTerminal(uint32_t device, std::string& name);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_DETAILS_H_
