// libFuzzer target for the wait status in /proc/PID/stat.
#include <cstdint>
#include <string>

#include "linux/exit_parse.h"
#include "require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace proctable;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  if (const auto status = ParseWaitStatus(input)) Require(*status >= 0 && *status <= 0xffff);

  // Whatever a process calls itself, it cannot forge its status.
  std::string stat = "7 (" + std::string(input) + ") Z";
  for (int field = 4; field < 52; field++) stat += " 1";
  Require(ParseWaitStatus(stat + " 768\n") == 768 && !ParseWaitStatus(stat + "\n"));
  return 0;
}
