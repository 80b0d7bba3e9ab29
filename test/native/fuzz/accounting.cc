// libFuzzer target for /proc/PID/smaps_rollup, smaps, status and io.
#include <algorithm>
#include <string>

#include "linux/parse.h"
#include "require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace proctable;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  if (ParsePss(input)) Require(input.find("Pss:") != input.npos);
  if (ParseChargeOfRollup(input)) Require(input.find("Pss_Anon:") != input.npos);
  Require(ParseChargeOfMappings(input).has_value() == ParsePss(input).has_value());
  if (ParseCeiling(input)) Require(input.find("VmRSS:") != input.npos);
  if (ParseIo(input)) {
    Require(input.find("\nread_bytes: ") != input.npos);
    Require(input.find("\nwrite_bytes: ") != input.npos);
  }

  // A process chooses the names of the files that it maps, and no choice may change the sum.
  std::string name(input);
  name.erase(std::remove(name.begin(), name.end(), '\n'), name.end());
  const std::string mapping =
      "1000-2000 r--p 00000000 08:01 7    /" + name +
      "\nRss:  9 kB\nPss:   " + std::to_string(size) +
      " kB\nPss_Dirty:  5 kB\nShared_Dirty:  4 kB\nPrivate_Dirty:  2 kB\nSwapPss:  3 kB\n";
  Require(ParsePss(mapping + mapping) == 2 * size);
  Require(ParseChargeOfMappings(mapping + mapping) == 2 * (std::min<size_t>(size, 6) + 3));
  return 0;
}
