// libFuzzer target for /proc/self/mountinfo.
#include <string>

#include "linux/parse.h"
#include "require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace proctable;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const auto options = ParseProcOptions(input, "0:5");
  if (options && options->hidepid) Require(input.find("hidepid") != input.npos);

  // The file is read in chunks, so a line that is cut short must have no say.
  const auto whole_lines = ParseProcOptions(input.substr(0, input.rfind('\n') + 1), "0:5");
  Require(options.has_value() == whole_lines.has_value());
  if (options) return 0;

  // Nor may other mounts hide ours.
  const std::string ours = "\n22 1 0:5 / /proc rw - proc proc rw,gid=7,hidepid=invisible\n";
  const auto found =
      ParseProcOptions(std::string(input.substr(0, input.rfind('\n') + 1)) + ours, "0:5");
  Require(found && found->hidepid && found->exempt_gid == 7u);
  return 0;
}
