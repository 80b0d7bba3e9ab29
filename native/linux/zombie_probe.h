#ifndef PROCTABLE_LINUX_ZOMBIE_PROBE_H_
#define PROCTABLE_LINUX_ZOMBIE_PROBE_H_

#include <chrono>

#include "backend.h"

namespace proctable {

// A pidfd reports an exit only when the main thread is the last one left. A debugger's target keeps
// its dead threads until the debugger collects them, which gdb at its prompt may never do. That
// process is dead all the same, and only /proc shows it. So code that waits on a pidfd also checks
// /proc at this interval.
constexpr std::chrono::milliseconds kZombieProbeInterval(1000);

// Detects an exit that a pidfd does not report. Exiting takes CPU time, so the probe reads /proc
// only if the process's CPU clock has moved.
class ZombieProbe {
 public:
  // `cpu_ms` is from ReadCpuClockMs(), taken before the process was seen alive; or kUnknown.
  ZombieProbe(Pid pid, uint64_t start, double cpu_ms) : pid_(pid), start_(start), cpu_ms_(cpu_ms) {}

  // False also when it cannot tell.
  bool IsZombie();

 private:
  Pid pid_;
  uint64_t start_;
  double cpu_ms_;
};

}  // namespace proctable

#endif  // PROCTABLE_LINUX_ZOMBIE_PROBE_H_
