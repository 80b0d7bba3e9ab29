// Parsers for the text of procfs. They make no system calls, and trust nothing about their input.
#ifndef PROCTABLE_LINUX_PARSE_H_
#define PROCTABLE_LINUX_PARSE_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "backend.h"

namespace proctable {

// The fields of /proc/PID/stat that we use.
struct Stat {
  std::string_view name;  // points into the parsed text
  char state = 0;
  Pid ppid = 0;
  Pid pgid = 0;
  Pid sid = 0;
  int32_t terminal = 0;  // a device number
  Pid tpgid = 0;
  bool is_kernel_thread = false;
  bool is_fork = false;  // it has not called exec
  uint64_t cpu_ticks = 0;
  uint64_t system_ticks = 0;  // a part of cpu_ticks
  uint64_t child_ticks = 0;
  int nice = 0;
  int32_t threads = 0;
  uint64_t start = 0;
  uint64_t virtual_bytes = 0;
  uint64_t rss_pages = 0;
  int exit_signal = 0;  // read only if there are several threads
};

bool ParseStat(std::string_view text, Stat& stat);

// The signals up to 31 that /proc/PID/stat shows as ignored, caught or blocked. A mask that blocks
// every signal is taken to be temporary, and does not count.
std::optional<uint32_t> ParseHeededSignals(std::string_view stat);

// Whether /proc/PID/stat is that of a fully loaded program whose environment has no bytes.
bool ShowsEmptyEnvironment(std::string_view stat);

// The sum of the "Pss:" lines of /proc/PID/smaps_rollup or smaps, in KiB, if there are any.
std::optional<uint64_t> ParsePss(std::string_view text);

// The charge of columns.h in KiB, from smaps_rollup, if that gives the kinds of pages (Linux 5.3).
std::optional<uint64_t> ParseChargeOfRollup(std::string_view text);

// The same from smaps, which does not give the kinds. Dirty pages are counted instead, as an
// estimate of those that the kernel cannot drop.
std::optional<uint64_t> ParseChargeOfMappings(std::string_view text);

// The ceiling of columns.h in KiB, from /proc/PID/status, if the process has an address space.
std::optional<uint64_t> ParseCeiling(std::string_view status);

struct DiskTraffic {
  uint64_t read_bytes = 0;
  uint64_t written_bytes = 0;
};

// From /proc/PID/io.
std::optional<DiskTraffic> ParseIo(std::string_view text);

// Appends the PIDs in /proc/PID/task/TID/children.
bool ParseChildren(std::string_view text, std::vector<Pid>& pids);

// Decimal digits and nothing else, but for a final newline.
std::optional<uint64_t> ParseNumber(std::string_view text);

// Like ParseNumber(), but 0 unless the number can be a PID.
Pid ParsePid(std::string_view text);

struct LoadAverage {
  uint64_t tasks = 0;
  Pid last_pid = 0;
};

bool ParseLoadAverage(std::string_view text, LoadAverage& load);

// The rest of the line that starts with `key`. The first line of `text` is never matched.
std::optional<std::string_view> FindLine(std::string_view text, std::string_view key);

struct ProcOptions {
  bool hidepid = false;
  std::optional<uint64_t> exempt_gid;  // members of this group see everything
};

// The options of `device` ("major:minor") in /proc/self/mountinfo. Only whole lines count.
std::optional<ProcOptions> ParseProcOptions(std::string_view mountinfo, std::string_view device);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_PARSE_H_
