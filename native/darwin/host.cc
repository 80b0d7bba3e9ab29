#include <cstring>
#include <string_view>

#include "backend.h"
#include "darwin/process.h"
#include "darwin/xnu.h"

namespace proctable {
namespace {

// Not kern.boottime, which moves when the clock is set.
Error ReadBootSession(std::string& boot) {
  constexpr size_t kUuidDigits = 32;
  boot.clear();
  char uuid[64] = {};
  size_t size = sizeof uuid - 1;
  if (sysctlbyname("kern.bootsessionuuid", uuid, &size, nullptr, 0) != 0) {
    // If a sandbox withholds the boot's id, start tokens leave it out. A temporary failure must be
    // an error instead, or one process would get two different tokens.
    if (IsRefusal(errno) || errno == ENOENT) return {};
    return {errno, "sysctlbyname", "kern.bootsessionuuid cannot be read"};
  }
  for (const char c : std::string_view(uuid)) {
    if (c != '-') boot += c >= 'A' && c <= 'F' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  if (boot.size() != kUuidDigits || std::strspn(boot.c_str(), "0123456789abcdef") != kUuidDigits) {
    return {EIO, "sysctlbyname", "kern.bootsessionuuid is not a UUID"};
  }
  return {};
}

}  // namespace

Error ReadHost(Host& host) {
  host.ticks_per_ms = 1000;
  host.race_free_signals = HasTokenSignals();
  return ReadBootSession(host.boot);
}

}  // namespace proctable
