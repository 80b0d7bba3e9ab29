#ifndef PROCTABLE_LINUX_LIFE_PROBE_H_
#define PROCTABLE_LINUX_LIFE_PROBE_H_

#include "backend.h"

namespace proctable {

// Tells that one process has not exited, with no handle kept and for less than its `stat` costs.
class LifeProbe {
 public:
  // Of whoever holds `pid` now. False also when it cannot tell. Call it only where pidfds work.
  bool IsAlive(Pid pid);

 private:
  bool shows_robust_list_ = true;
};

}  // namespace proctable

#endif  // PROCTABLE_LINUX_LIFE_PROBE_H_
