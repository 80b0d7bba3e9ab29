#ifndef PROCTABLE_KEEPER_MEMBERS_H_
#define PROCTABLE_KEEPER_MEMBERS_H_

#include <set>

#include "backend.h"
#include "keeper/clock.h"
#include "keeper/traces.h"
#include "posix/fd.h"

namespace proctable {

// The members of the keeper's tree: its descendants, the strays (traces.h), and the processes in a
// group or session that a member leads or led.
class Members {
 public:
  // With `adopts_orphans` the whole table need not be read.
  Members(bool adopts_orphans, Traces traces)
      : adopts_orphans_(adopts_orphans), traces_(std::move(traces)) {}

  // Reads the table. Returns true if that showed a new member. If the read fails, the members of
  // the last look are kept. Without kState among the `columns`, only the stopped and the zombies
  // have a state.
  bool Look(uint32_t columns = 0);

  // For a subreaper that has no live child: whether a stray may still be alive.
  bool MayHaveStrays();

  // Picks a live member, and returns a descriptor that becomes readable when it exits. Empty if the
  // caller has to poll.
  Fd WatchOne() const;

  // See Traces::CountForksIfDue().
  double CountForksIfDue() { return adopts_orphans_ ? traces_.CountForksIfDue() : kNever; }

  // Closes our copies of the command's tag and streams, and stops seeking strays.
  void LetGo() { traces_ = {}; }

  bool HasLookFailed() const { return static_cast<bool>(failure_); }

  // Whether the last look proved that no member lives.
  bool AreGone() const { return are_gone_; }

  bool Shows(Pid pid) const { return rows_.count(pid) > 0; }

  bool ShowsAlive(Pid pid) const { return Shows(pid) && rows_.at(pid).state != State::kZombie; }

  // The PID and the start of each live member to which no parent link leads from the keeper.
  std::vector<int64_t> ListStrays() const;

  // The members that were alive at the last look, each after its parent.
  std::vector<Row> ParentsFirst() const;

 private:
  bool Knows(const Row& row) const;
  void DropDoubtfulIds(const Table& table);
  bool Gather(const Table& table);
  bool AreAllEnding() const;

  const bool adopts_orphans_;
  Traces traces_;
  RowsByPid rows_;
  std::set<Pid> ids_;  // a group or session with one of these numbers is ours
  double looked_at_ = 0;
  double ending_since_ = kNever;  // since when all have been exiting or dead
  bool are_gone_ = false;
  Error failure_;  // of the last look
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_MEMBERS_H_
