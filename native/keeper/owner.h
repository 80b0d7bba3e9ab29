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

  // Call this once the owner's socket has closed. Returns SIGINT, SIGHUP or SIGQUIT if the owner
  // died of that signal or exited with 128 plus its number, and else 0. A terminal sends those to a
  // whole group, so the tree has probably had the signal too. If the owner's status cannot be read
  // we assume SIGINT, unless NoteExit() was called.
  int FindInterruption() const;

  // The owner has said that it is exiting by itself, and so is not being killed by a signal.
  void NoteExit() { is_exiting_ = true; }

 private:
  bool AwaitExit() const;

  Row row_;
  std::unique_ptr<ExitRecord> record_;
  bool is_exiting_ = false;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_OWNER_H_
