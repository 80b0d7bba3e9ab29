#include "linux/parse.h"

#include <algorithm>
#include <charconv>
#include <csignal>

namespace proctable {
namespace {

// Kernel threads have names of up to 63 bytes, and others of 15.
constexpr size_t kLongestName = 96;

// A time namespace may set its boot clock back. A process born before that clock's zero then shows
// a negative start, wrapped round to 584 years. We report such a start as 0, which no later process
// can have.
constexpr uint64_t kWrappedStart = uint64_t{1} << 39;

constexpr uint32_t kForkFlag = 0x40;                // PF_FORKNOEXEC
constexpr uint32_t kKernelThreadFlag = 0x00200000;  // PF_KTHREAD

// Removes and returns the text up to the next separator.
std::string_view Take(std::string_view& text, char separator) {
  const size_t length = std::find(text.begin(), text.end(), separator) - text.begin();
  const std::string_view field = text.substr(0, length);
  text.remove_prefix(std::min(length + 1, text.size()));
  return field;
}

void SkipFields(std::string_view& text, int count) {
  size_t at = 0;
  // Counts spaces without branching on them, since the processor could not predict where fields
  // end.
  while (count > 0 && at < text.size()) count -= text[at++] == ' ';
  text.remove_prefix(at);
}

template <typename Number>
bool ToNumber(std::string_view text, Number& value) {
  if (!text.empty() && text.back() == '\n') text.remove_suffix(1);
  const char* const end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  return result.ec == std::errc() && result.ptr == end;
}

template <typename Number>
bool TakeNumber(std::string_view& text, int skipped, Number& value) {
  SkipFields(text, skipped);
  const char* const end = text.data() + text.size();
  const auto [next, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || (next != end && *next != ' ' && *next != '\n')) return false;
  text.remove_prefix(next - text.data() + (next != end));
  return true;
}

// The number in a line such as "Pss:   12 kB", if the line has that key.
std::optional<uint64_t> SizeIn(std::string_view line, std::string_view key) {
  if (line.substr(0, key.size()) != key) return std::nullopt;
  line.remove_prefix(std::min(line.find_first_not_of(" \t", key.size()), line.size()));
  uint64_t kibibytes = 0;
  if (!TakeNumber(line, 0, kibibytes) || line != "kB") return std::nullopt;
  return kibibytes;
}

// A process cannot forge one of these lines: the only text that it controls is its own name and its
// files' names, and the kernel escapes newlines in those.
std::optional<uint64_t> SumSizes(std::string_view text, std::string_view key) {
  std::optional<uint64_t> total;
  while (!text.empty()) {
    if (const auto size = SizeIn(Take(text, '\n'), key)) total = total.value_or(0) + *size;
  }
  return total;
}

}  // namespace

bool ParseStat(std::string_view text, Stat& stat) {
  // The name is raw bytes, and may hold brackets, spaces and newlines.
  const size_t open = text.find('(');
  const size_t close = text.substr(0, open + kLongestName + 2).rfind(')');
  if (close == text.npos || open > close || text.size() - close < 4) return false;
  stat.name = text.substr(open + 1, close - open - 1);
  if (stat.name.find('\0') != text.npos) return false;
  stat.state = text[close + 2];
  text.remove_prefix(close + 4);

  uint32_t flags = 0;
  uint64_t user = 0;
  uint64_t child_user = 0;
  uint64_t child_system = 0;
  const bool whole = TakeNumber(text, 0, stat.ppid) &&           // field 4
                     TakeNumber(text, 0, stat.pgid) &&           // 5
                     TakeNumber(text, 0, stat.sid) &&            // 6
                     TakeNumber(text, 0, stat.terminal) &&       // 7
                     TakeNumber(text, 0, stat.tpgid) &&          // 8
                     TakeNumber(text, 0, flags) &&               // 9
                     TakeNumber(text, 4, user) &&                // 14
                     TakeNumber(text, 0, stat.system_ticks) &&   // 15
                     TakeNumber(text, 0, child_user) &&          // 16
                     TakeNumber(text, 0, child_system) &&        // 17
                     TakeNumber(text, 1, stat.nice) &&           // 19
                     TakeNumber(text, 0, stat.threads) &&        // 20
                     TakeNumber(text, 1, stat.start) &&          // 22
                     TakeNumber(text, 0, stat.virtual_bytes) &&  // 23
                     TakeNumber(text, 0, stat.rss_pages);        // 24
  stat.is_kernel_thread = flags & kKernelThreadFlag;
  stat.is_fork = flags & kForkFlag;
  stat.cpu_ticks = user + stat.system_ticks;
  stat.child_ticks = child_user + child_system;
  if (stat.start >= kWrappedStart) stat.start = 0;
  // Reaching this field means scanning the text's other half, and it is needed only to tell a
  // thread from a process.
  return whole && (stat.threads <= 1 || TakeNumber(text, 13, stat.exit_signal));  // 38
}

std::optional<uint32_t> ParseHeededSignals(std::string_view stat) {
  stat.remove_prefix(stat.rfind(')') + 1);
  uint32_t blocked = 0;
  uint32_t ignored = 0;
  uint32_t caught = 0;
  const bool whole = TakeNumber(stat, 30, blocked) &&  // field 32
                     TakeNumber(stat, 0, ignored) &&   // 33
                     TakeNumber(stat, 0, caught);      // 34
  // A program that blocks a few signals is waiting for them. One that blocks them all is most
  // likely in the middle of a spawn, and will unblock them.
  constexpr uint32_t kUnblockable = 1u << (SIGKILL - 1) | 1u << (SIGSTOP - 1);
  if ((blocked | kUnblockable) == INT32_MAX) blocked = 0;
  return whole ? std::optional(blocked | ignored | caught) : std::nullopt;
}

bool ShowsEmptyEnvironment(std::string_view stat) {
  stat.remove_prefix(stat.rfind(')') + 1);
  uint64_t code = 0;  // the address of the code, which an exec sets after the environment
  uint64_t begin = 0;
  uint64_t end = 0;
  const bool whole = TakeNumber(stat, 24, code) &&   // field 26
                     TakeNumber(stat, 23, begin) &&  // 50
                     TakeNumber(stat, 0, end);       // 51
  return whole && code != 0 && begin != 0 && begin == end;
}

std::optional<uint64_t> ParsePss(std::string_view text) { return SumSizes(text, "Pss:"); }

std::optional<uint64_t> ParseChargeOfRollup(std::string_view text) {
  const auto anonymous = SumSizes(text, "Pss_Anon:");
  if (!anonymous) return std::nullopt;
  const auto size = [&](std::string_view key) { return SumSizes(text, key).value_or(0); };
  // LazyFree is what an allocator has given back with MADV_FREE.
  return *anonymous - std::min(*anonymous, size("LazyFree:")) + size("Pss_Shmem:") +
         size("SwapPss:");
}

std::optional<uint64_t> ParseChargeOfMappings(std::string_view text) {
  std::optional<uint64_t> total;
  uint64_t share = 0;  // what is left of the Pss of the mapping that is being read
  while (!text.empty()) {
    const std::string_view line = Take(text, '\n');
    if (const auto pss = SizeIn(line, "Pss:")) {
      share = *pss;
      total = total.value_or(0);
    }
    if (!total) continue;
    const auto dirty =
        SizeIn(line, "Shared_Dirty:").value_or(0) + SizeIn(line, "Private_Dirty:").value_or(0);
    *total += std::min(dirty, share) + SizeIn(line, "SwapPss:").value_or(0);
    share -= std::min(dirty, share);
  }
  return total;
}

std::optional<uint64_t> ParseCeiling(std::string_view status) {
  const auto resident = SumSizes(status, "VmRSS:");
  if (!resident) return std::nullopt;
  // gVisor, and Linux before 4.5, do not say how much of it is files.
  const uint64_t files = std::min(*resident, SumSizes(status, "RssFile:").value_or(0));
  return *resident - files + SumSizes(status, "VmSwap:").value_or(0);
}

std::optional<DiskTraffic> ParseIo(std::string_view text) {
  const auto read = ParseNumber(FindLine(text, "read_bytes: ").value_or(""));
  const auto written = ParseNumber(FindLine(text, "write_bytes: ").value_or(""));
  if (!read || !written) return std::nullopt;
  return DiskTraffic{*read, *written};
}

bool ParseChildren(std::string_view text, std::vector<Pid>& pids) {
  while (!text.empty()) {
    const Pid pid = ParsePid(Take(text, ' '));
    if (pid == 0) return false;
    pids.push_back(pid);
  }
  return true;
}

std::optional<uint64_t> ParseNumber(std::string_view text) {
  uint64_t value = 0;
  if (!ToNumber(text, value)) return std::nullopt;
  return value;
}

Pid ParsePid(std::string_view text) {
  Pid pid = 0;
  return ToNumber(text, pid) && pid > 0 ? pid : 0;
}

bool ParseLoadAverage(std::string_view text, LoadAverage& load) {
  Take(text, '/');
  return TakeNumber(text, 0, load.tasks) && TakeNumber(text, 0, load.last_pid) && load.last_pid > 0;
}

std::optional<std::string_view> FindLine(std::string_view text, std::string_view key) {
  for (size_t at = text.find(key); at != text.npos; at = text.find(key, at + 1)) {
    if (at == 0 || text[at - 1] != '\n') continue;
    text.remove_prefix(at + key.size());
    return Take(text, '\n');
  }
  return std::nullopt;
}

std::optional<ProcOptions> ParseProcOptions(std::string_view mountinfo, std::string_view device) {
  while (mountinfo.find('\n') != mountinfo.npos) {
    std::string_view line = Take(mountinfo, '\n');
    SkipFields(line, 2);
    if (Take(line, ' ') != device) continue;

    ProcOptions options;
    bool ptraceable_only = false;
    options.exempt_gid = 0;  // the default, which the kernel does not print
    line.remove_prefix(line.rfind(' ') + 1);
    while (!line.empty()) {
      std::string_view value = Take(line, ',');
      const std::string_view key = Take(value, '=');
      if (key == "gid") options.exempt_gid = ParseNumber(value);
      if (key == "hidepid") {
        options.hidepid = value != "0" && value != "off";
        ptraceable_only = value == "4" || value == "ptraceable";
      }
    }
    if (ptraceable_only) options.exempt_gid.reset();
    return options;
  }
  return std::nullopt;
}

}  // namespace proctable
