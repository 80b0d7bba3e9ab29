// libFuzzer target for the KERN_PROCARGS2 parser.
#include <algorithm>
#include <cstdint>
#include <cstring>

#include "darwin/parse.h"
#include "require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view reply(reinterpret_cast<const char*>(data), size);
  const auto [argv, environment] = proctable::ParseProcArgs(reply);
  if (!environment.empty()) Require(IsWithin(environment, reply) && environment.back() == '\0');
  if (argv.empty()) return 0;

  int32_t argc;
  std::memcpy(&argc, data, sizeof argc);
  const size_t offset = argv.data() - reply.data();
  Require(IsWithin(argv, reply) && offset > sizeof argc && reply[offset - 1] == '\0');
  // One string more than argc would be a part of the environment.
  Require(argv.back() == '\0' && std::count(argv.begin(), argv.end(), '\0') <= argc);
  Require(environment.empty() || environment.data() == argv.data() + argv.size());
  return 0;
}
