#include "linux/parse.h"

#include <algorithm>
#include <charconv>

namespace proctable {
namespace {

// Kernel threads have names of up to 63 bytes, and others of 15.
constexpr size_t kLongestName = 96;

// A time namespace may set its clock back, and a process born before its zero then shows a start
// that has wrapped round, 584 years on. No later process can be mistaken for it at zero.
constexpr uint64_t kWrappedStart = uint64_t{1} << 39;

// Removes and returns the text up to the next separator.
std::string_view Take(std::string_view& text, char separator) {
  const size_t length = std::find(text.begin(), text.end(), separator) - text.begin();
  const std::string_view field = text.substr(0, length);
  text.remove_prefix(std::min(length + 1, text.size()));
  return field;
}

void SkipFields(std::string_view& text, int count) {
  size_t at = 0;
  // Without a branch for each field, which the processor could not predict.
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

  uint64_t user = 0;
  uint64_t system = 0;
  const bool whole = TakeNumber(text, 0, stat.ppid) &&     // field 4
                     TakeNumber(text, 0, stat.pgid) &&     // 5
                     TakeNumber(text, 0, stat.sid) &&      // 6
                     TakeNumber(text, 1, stat.tpgid) &&    // 8
                     TakeNumber(text, 5, user) &&          // 14
                     TakeNumber(text, 0, system) &&        // 15
                     TakeNumber(text, 4, stat.threads) &&  // 20
                     TakeNumber(text, 1, stat.start) &&    // 22
                     TakeNumber(text, 1, stat.rss_pages);  // 24
  stat.cpu_ticks = user + system;
  if (stat.start >= kWrappedStart) stat.start = 0;
  // Half of the text lies before this field, and only threads need it.
  return whole && (stat.threads <= 1 || TakeNumber(text, 13, stat.exit_signal));  // 38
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
