#ifndef PROCTABLE_WIN32_HELD_PROCESS_H_
#define PROCTABLE_WIN32_HELD_PROCESS_H_

#include <utility>

#include "backend.h"
#include "win32/process_handle.h"

namespace proctable {

// A Process with an open handle. Every Process whose IsHeld() is true is one of these.
class HeldProcess final : public Process {
 public:
  HeldProcess(ProcessHandle handle, bool may_terminate)
      : handle_(std::move(handle)), may_terminate_(may_terminate) {}

  bool IsHeld() const override { return true; }
  Error Signal(int signal) override;
  Error HasExited(bool& exited) override { return handle_.HasExited(exited); }

  HANDLE handle() const { return handle_.get(); }

 private:
  Error Terminate();

  ProcessHandle handle_;
  bool may_terminate_;
};

}  // namespace proctable

#endif  // PROCTABLE_WIN32_HELD_PROCESS_H_
