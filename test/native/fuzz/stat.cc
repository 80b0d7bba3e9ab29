// libFuzzer target for /proc/PID/stat.
#include <algorithm>
#include <string>

#include "linux/parse.h"
#include "require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  proctable::Stat stat;
  if (ParseStat(input, stat)) {
    Require(IsWithin(stat.name, input) && stat.name.find('\0') == input.npos);
  }

  // A process chooses its own name, and no choice may change another field. Each holds its number.
  const std::string_view name = input.substr(0, std::min<size_t>(input.find('\0'), 63));
  static const std::string fields = [] {
    std::string text = ") S";
    for (int field = 4; field <= 52; field++) text += " " + std::to_string(field);
    return text + "\n";
  }();
  const std::string line = "1 (" + std::string(name) + fields;
  Require(ParseStat(line, stat) && stat.name == name && stat.state == 'S');
  Require(stat.ppid == 4 && stat.pgid == 5 && stat.sid == 6 && stat.tpgid == 8);
  Require(stat.cpu_ticks == 14 + 15 && stat.threads == 20 && stat.start == 22);
  Require(stat.terminal == 7 && stat.system_ticks == 15 && stat.child_ticks == 16 + 17);
  Require(stat.nice == 19 && stat.virtual_bytes == 23 && !stat.is_kernel_thread);
  Require(stat.rss_pages == 24 && stat.exit_signal == 38);
  // The numbers 32 to 34 have too many bits in common to tell which of those fields were read.
  std::string masked = line;
  masked.replace(masked.rfind(" 31 32 33 34 35 "), 16, " 1 2 4 8 16 ");
  Require(proctable::ParseHeededSignals(masked) == (2u | 4u | 8u));
  if (proctable::ParseHeededSignals(input)) Require(size > 32);
  Require(!proctable::ShowsEmptyEnvironment(line));
  std::string emptied = line;
  Require(proctable::ShowsEmptyEnvironment(emptied.replace(emptied.rfind(" 51 "), 4, " 50 ")));
  if (proctable::ShowsEmptyEnvironment(input)) Require(size > 50);
  return 0;
}
