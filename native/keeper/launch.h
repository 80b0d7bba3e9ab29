#ifndef PROCTABLE_KEEPER_LAUNCH_H_
#define PROCTABLE_KEEPER_LAUNCH_H_

#include "backend.h"
#include "keeper/request.h"

namespace proctable {

struct Launched {
  Pid pid = 0;
  uint64_t start = 0;  // 0 if the system withholds it
  bool is_marked = false;
};

// Starts the command as libuv would, and moves the caller to a session of its own before the
// command runs. After an error there is no child.
Error Launch(Command& command, Launched& child);

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_LAUNCH_H_
