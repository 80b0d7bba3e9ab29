#ifndef PROCTABLE_LINUX_PID_SOURCE_H_
#define PROCTABLE_LINUX_PID_SOURCE_H_

#include <atomic>
#include <vector>

#include "backend.h"

namespace proctable {

// Hands out PIDs, a few at a time, to the threads of a pass: first those given, then the rest of a
// directory. Each thread lists its own next few entries. That spreads the cost of listing, and
// leaves the kernel's data for each process in the cache of the core that is about to read it.
class PidSource {
 public:
  explicit PidSource(std::vector<Pid> pids) : given_(std::move(pids)) {}

  // Lists enough of /proc to tell whether it is large. Call before sharing the source.
  Error BeginListing(int proc);

  // About how many PIDs there are in all.
  size_t expected() const { return given_.size() + expected_more_; }

  // Replaces `pids` with the next few, in ascending order. They are empty at the end.
  Error Take(std::vector<Pid>& pids);

 private:
  std::vector<Pid> given_;
  std::atomic<size_t> next_{0};
  int dir_ = -1;
  size_t expected_more_ = 0;
};

}  // namespace proctable

#endif  // PROCTABLE_LINUX_PID_SOURCE_H_
