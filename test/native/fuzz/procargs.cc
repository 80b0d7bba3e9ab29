// libFuzzer target for the KERN_PROCARGS2 parser.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "darwin/parse.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view reply(reinterpret_cast<const char*>(data), size);
  const std::string_view argv = proctable::ParseProcArgs(reply);
  if (argv.empty()) return 0;

  int32_t argc;
  std::memcpy(&argc, data, sizeof argc);
  const size_t offset = argv.data() - reply.data();
  const bool follows_path = offset > sizeof argc && reply[offset - 1] == '\0';
  // One string more than argc would be a part of the environment.
  if (!follows_path || argv.back() != '\0' || std::count(argv.begin(), argv.end(), '\0') > argc) {
    std::abort();
  }
  return 0;
}
