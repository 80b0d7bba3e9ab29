#ifndef PROCTABLE_DARWIN_PROCESS_H_
#define PROCTABLE_DARWIN_PROCESS_H_

#include <cstdint>

#include "backend.h"

namespace proctable {

// macOS has no handles for processes, so every method looks the PID up and checks its start time.
class DarwinProcess final : public Process {
 public:
  DarwinProcess(Pid pid, uint64_t start) : pid_(pid), start_(start) {}

  Pid pid() const { return pid_; }
  uint64_t start() const { return start_; }

  bool IsHeld() const override { return false; }
  Error Signal(int signal) override;
  Error HasExited(bool& exited) override;

 private:
  const Pid pid_;
  const uint64_t start_;
};

// Whether the kernel can check an identity and signal in one step, as it can from macOS 14.2.
bool HasTokenSignals();

}  // namespace proctable

#endif  // PROCTABLE_DARWIN_PROCESS_H_
