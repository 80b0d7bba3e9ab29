#ifndef PROCTABLE_KEEPER_MEMBERS_H_
#define PROCTABLE_KEEPER_MEMBERS_H_

#include <map>
#include <set>

#include "backend.h"
#include "keeper/clock.h"

namespace proctable {

// The keeper's descendants, and those in a group or session that one of them leads or led.
class Members {
 public:
  // With `adopts_orphans` parent links alone lead to every member.
  explicit Members(bool adopts_orphans) : adopts_orphans_(adopts_orphans) {}

  // Reads the table. True if that showed a new member. If it fails, what was known still holds.
  // `columns` are read besides the state.
  bool Look(uint32_t columns = 0);

  bool HasLookFailed() const { return has_look_failed_; }

  // Whether the last look proved that no member lives.
  bool AreGone() const { return are_gone_; }

  bool Shows(Pid pid) const { return rows_.count(pid) > 0; }

  // Those that lived at the last look. A shell that outlives its child for a moment goes on to its
  // next command, so this is the order in which to signal them.
  std::vector<Row> ParentsFirst() const;

  // Sends the signal to each that has not had it, and continues those that are stopped. It leaves
  // out the `spared` and their descendants, and holds back those above a sandbox that is still
  // busy.
  void Ask(int signal, std::set<Pid> spared);

  bool HoldsAnyBack() const { return !held_back_.empty(); }

  // Asks those held back whose sandboxes have finished since. At half time it also asks those that
  // heed the signal, since one of them may be who ends the sandbox.
  void AskHeldBack(int signal, bool is_half_time);

  // Those that have had their signal.
  std::set<Pid> Asked() const;

  // Those of `pids` that lived at the last look, and their descendants.
  std::set<Pid> LivingFamiliesOf(const std::set<Pid>& pids) const;

  // Keeps each from forking: by SIGSTOP where a child could otherwise get out of sight, and nobody
  // outside the tree can notice, and else by SIGKILL.
  void StopOrKill() const;

  void KillAll() const;

 private:
  bool Knows(const Row& row) const;
  std::set<Pid> AboveBusySandboxes(int signal) const;
  void DropDoubtfulIds(const Table& table);

  const bool adopts_orphans_;
  std::map<Pid, Row> rows_;
  std::set<Pid> ids_;  // a group or session with one of these numbers is ours
  std::set<std::pair<Pid, uint64_t>> asked_;  // with their start times
  std::set<Pid> held_back_;
  double looked_at_ = 0;
  double ending_since_ = kNever;  // since when all have been exiting or dead
  bool is_half_time_ = false;
  bool are_gone_ = false;
  bool has_look_failed_ = false;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_MEMBERS_H_
