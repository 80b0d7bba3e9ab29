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

  // Those that lived at the last look.
  std::vector<Row> ParentsFirst() const;

 private:
  bool Knows(const Row& row) const;
  void DropDoubtfulIds(const Table& table);

  const bool adopts_orphans_;
  std::map<Pid, Row> rows_;
  std::set<Pid> ids_;  // a group or session with one of these numbers is ours
  double looked_at_ = 0;
  double ending_since_ = kNever;  // since when all have been exiting or dead
  bool are_gone_ = false;
  bool has_look_failed_ = false;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_MEMBERS_H_
