#ifndef PROCTABLE_LINUX_LIFE_PROBE_H_
#define PROCTABLE_LINUX_LIFE_PROBE_H_

#include "backend.h"

namespace proctable {

// Checks that a process has not exited, without keeping a handle, and for less than it costs to
// read its `stat`.
class LifeProbe {
 public:
  // Asks about whichever process has `pid` now. False also when it cannot tell. Call it only where
  // pidfds work.
  bool IsAlive(Pid pid);

 private:
  bool shows_robust_list_ = true;
};

}  // namespace proctable

#endif  // PROCTABLE_LINUX_LIFE_PROBE_H_
