// The opt-in columns. A new one takes a line here, a line in src/core/columns.ts, and its reader in
// each back end. The two languages match columns by name, so the order means nothing.
#ifndef PROCTABLE_COLUMNS_H_
#define PROCTABLE_COLUMNS_H_

#include <cstdint>

namespace proctable {

// Stands in any number that the system lacks or withholds.
constexpr int kUnknown = -1;

// The same for a nice value, which may well be -1.
constexpr int kUnknownNice = INT32_MIN;

// X(its bit in Query::columns, its name, its `double` in Row, what that holds when withheld)
//
// The last six are internal:
// - `chargeBytes` (Linux): the memory that counts towards a tree's limit. It is the process's share
//   of the pages that the kernel cannot drop, whether swapped out or not.
// - `ceilingBytes`: an upper bound on the charge that is cheap to read, as it counts shared pages
//   in full.
// - `mark`: inherited at the fork, and kept by an orphan. On Linux it is what Process::Mark() set,
//   and on macOS the `version` that the parent had at the fork.
// - `version` (macOS): a number that the kernel gives a process anew at each fork and exec.
// - `heeded`: a bit for each signal up to 31 that the process catches, ignores or blocks.
// - `forked`: 1 if the process has not called exec since its fork, and else 0.
#define PROCTABLE_NUMBER_COLUMNS(X)                               \
  X(kUid, "uid", uid, kUnknown)                                   \
  X(kGid, "gid", gid, kUnknown)                                   \
  X(kThreads, "threads", threads, kUnknown)                       \
  X(kCpuTime, "cpuTimeMs", cpu_time_ms, kUnknown)                 \
  X(kSystemTime, "systemTimeMs", system_time_ms, kUnknown)        \
  X(kChildCpuTime, "childCpuTimeMs", child_cpu_time_ms, kUnknown) \
  X(kRss, "rssBytes", rss_bytes, kUnknown)                        \
  X(kFootprint, "footprintBytes", footprint_bytes, kUnknown)      \
  X(kVirtual, "virtualBytes", virtual_bytes, kUnknown)            \
  X(kReadBytes, "readBytes", read_bytes, kUnknown)                \
  X(kWrittenBytes, "writtenBytes", written_bytes, kUnknown)       \
  X(kDescriptors, "descriptors", descriptors, kUnknown)           \
  X(kNice, "nice", nice, kUnknownNice)                            \
  X(kTpgid, "tpgid", tpgid, kUnknown)                             \
  X(kCharge, "chargeBytes", charge_bytes, kUnknown)               \
  X(kCeiling, "ceilingBytes", ceiling_bytes, kUnknown)            \
  X(kMark, "mark", mark, kUnknown)                                \
  X(kVersion, "version", version, kUnknown)                       \
  X(kHeeded, "heeded", heeded, kUnknown)                          \
  X(kForked, "forked", forked, kUnknown)

// X(its bit in Query::columns, its name, its `std::string` in Row, which is empty when withheld)
#define PROCTABLE_TEXT_COLUMNS(X)                                               \
  X(kUser, "user", user)                                                        \
  X(kTty, "tty", tty)                                                           \
  X(kArgv, "argv", argv) /* every argument is followed by a NUL */              \
  X(kExe, "exe", exe)                                                           \
  X(kProgram, "program", program) /* left empty, it is reported as Row::name */ \
  X(kCwd, "cwd", cwd)                                                           \
  X(kEnv, "env", env) /* only ever what SelectVariables() in environment.h gave */

// X(its bit in Query::columns, its name), for the fields that every Row has.
#define PROCTABLE_BASE_COLUMNS(X) \
  X(kState, "state")              \
  X(kName, "name") /* only a Sampler may leave the name out */

#define PROCTABLE_COLUMNS(X) \
  PROCTABLE_NUMBER_COLUMNS(X) PROCTABLE_TEXT_COLUMNS(X) PROCTABLE_BASE_COLUMNS(X)

enum class ColumnIndex {
#define X(bit, ...) bit,
  PROCTABLE_COLUMNS(X)
#undef X
};

enum Column : uint32_t {
#define X(bit, ...) bit = uint32_t{1} << static_cast<int>(ColumnIndex::bit),
  PROCTABLE_COLUMNS(X)
#undef X
};

}  // namespace proctable

#endif  // PROCTABLE_COLUMNS_H_
