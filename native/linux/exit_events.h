#ifndef PROCTABLE_LINUX_EXIT_EVENTS_H_
#define PROCTABLE_LINUX_EXIT_EVENTS_H_

#include <unordered_map>
#include <vector>

#include "backend.h"
#include "posix/fd.h"

namespace proctable {

// Pidfds by PID, for a sampler: it asks who has exited, and never waits.
class ExitEvents {
 public:
  size_t size() const { return held_.size(); }
  bool Has(Pid pid) const { return held_.count(pid) != 0; }

  // Holds whoever has `pid` now, if anyone does. False when it is no use trying the next process.
  bool Hold(Pid pid);

  void Release(Pid pid) { held_.erase(pid); }

  // Appends those that have exited, and releases them.
  Error TakeExited(std::vector<Pid>& pids);

 private:
  std::unordered_map<Pid, Fd> held_;
  Fd epoll_;
};

}  // namespace proctable

#endif  // PROCTABLE_LINUX_EXIT_EVENTS_H_
