#ifndef PROCTABLE_KEEPER_OWNER_H_
#define PROCTABLE_KEEPER_OWNER_H_

#include <memory>

#include "backend.h"

namespace proctable {

// The process that asked for the tree. The keeper holds on to it to learn how it died.
class Owner {
 public:
  explicit Owner(Pid pid);

  Pid group() const { return row_.pgid; }

  // To be asked once its socket has closed. Returns the signal that ended it, if that is one which
  // a terminal sends to a whole group, or the one that its exit code stands for, and else 0. An end
  // that cannot be read is taken for SIGINT, unless it was announced.
  int FindInterruption() const;

  // It has said that it is about to exit, so no signal ends it.
  void NoteExit() { is_exiting_ = true; }

 private:
  bool AwaitExit() const;

  Row row_;
  std::unique_ptr<ExitRecord> record_;
  bool is_exiting_ = false;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_OWNER_H_
