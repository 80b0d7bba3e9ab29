// libFuzzer target for the request that a keeper reads from its owner.
#include "keeper/request.h"

#include <sys/mman.h>

#include "posix/fd.h"
#include "require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace proctable;
  const Fd stream(memfd_create("request", 0));
  Require(pwrite(stream.get(), data, size, 0) == static_cast<ssize_t>(size));
  Command command;
  KillPlan plan;
  if (!ReadRequest(stream.get(), command, plan)) return 0;

  // An owner that dies while it writes must not have half a command run.
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  Require(input.find(std::string_view("\0\0", 2)) != input.npos);
  Require(!command.arguments.empty());
  return 0;
}
