#ifndef PROCTABLE_WIN32_PROCESS_HANDLE_H_
#define PROCTABLE_WIN32_PROCESS_HANDLE_H_

#include <cstdint>
#include <string>

#include "backend.h"
#include "win32/win32.h"

namespace proctable {

// An open process. Windows gives its PID to no other until the last handle is closed, even after it
// has exited, so all that is read through one handle describes one process.
class ProcessHandle {
 public:
  // Opens whoever holds `pid`, for queries, waits and any `extra_access`. ESRCH if nobody does.
  Error Open(Pid pid, DWORD extra_access = 0);

  // The same, but ESRCH unless the holder is the process that started at `start`.
  Error OpenExactly(Pid pid, uint64_t start, DWORD extra_access = 0);

  explicit operator bool() const { return handle_ != nullptr; }
  HANDLE get() const { return handle_.get(); }
  uint64_t start() const { return start_; }

  // As they were when it was opened.
  double cpu_time_ms() const { return cpu_time_ms_; }
  double system_time_ms() const { return system_time_ms_; }

  // Waits on the handle. The exit code cannot tell, because a process may exit with STILL_ACTIVE.
  Error HasExited(bool& exited, DWORD wait_ms = 0) const;

  // `format` is 0 or PROCESS_NAME_NATIVE. Empty if the process has no image, as System has not.
  std::string ImagePath(DWORD format) const;

 private:
  Handle handle_;
  uint64_t start_ = 0;
  double cpu_time_ms_ = 0;
  double system_time_ms_ = 0;
};

}  // namespace proctable

#endif  // PROCTABLE_WIN32_PROCESS_HANDLE_H_
