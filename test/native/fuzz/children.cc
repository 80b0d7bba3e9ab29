// libFuzzer target for /proc/PID/task/TID/children.
#include <algorithm>
#include <string>

#include "linux/parse.h"
#include "require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace proctable;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  std::vector<Pid> pids;
  const bool whole = ParseChildren(input, pids);

  // To kill(), zero and below mean groups.
  std::string text;
  for (const Pid pid : pids) {
    Require(pid > 0);
    text += std::to_string(pid) + " ";
  }
  if (whole && !input.empty()) {
    const size_t words = std::count(input.begin(), input.end() - 1, ' ') + 1;
    Require(pids.size() == words);
  }
  std::vector<Pid> again;
  Require(ParseChildren(text, again) && again == pids);
  return 0;
}
