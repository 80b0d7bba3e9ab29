#ifndef PROCTABLE_LINUX_EXIT_EVENTS_H_
#define PROCTABLE_LINUX_EXIT_EVENTS_H_

#include <map>
#include <vector>

#include "backend.h"
#include "posix/fd.h"

namespace proctable {

// Pidfds by PID, for a sampler: it asks who has exited, and never waits.
class ExitEvents {
 public:
  size_t size() const { return held_.size(); }
  bool Has(Pid pid) const { return held_.count(pid) != 0; }

  // Opens a pidfd for the process that has `pid` now, if there is one. False if no more pidfds can
  // be had, so that the caller should stop asking.
  bool Hold(Pid pid);

  void Release(Pid pid) { held_.erase(pid); }

  // Appends those that have exited, and releases them.
  Error TakeExited(std::vector<Pid>& pids);

 private:
  std::map<Pid, Fd> held_;
  Fd epoll_;
};

}  // namespace proctable

#endif  // PROCTABLE_LINUX_EXIT_EVENTS_H_
