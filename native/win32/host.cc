#include "backend.h"
#include "win32/parse.h"

namespace proctable {

// A creation time is a date, fixed when the process is made, so a token needs no boot to scope it.
Error ReadHost(Host& host) {
  host.ticks_per_ms = kTicksPerMs;
  host.race_free_signals = true;
  return {};
}

// PIDs come from a free list, in no useful order.
bool ReadPidClock(PidClock& /*clock*/) { return false; }

}  // namespace proctable
