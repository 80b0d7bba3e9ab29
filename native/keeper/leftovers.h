#ifndef PROCTABLE_KEEPER_LEFTOVERS_H_
#define PROCTABLE_KEEPER_LEFTOVERS_H_

#include <functional>
#include <set>
#include <vector>

#include "backend.h"
#include "keeper/clock.h"
#include "keeper/linger.h"
#include "keeper/members.h"
#include "keeper/pipeline.h"
#include "keeper/protocol.h"

namespace proctable {

// Whether a member that has survived `signal`, sent to `group`, must be running a handler for it:
// it is in that group, and does not ignore the signal.
bool IsCleaningUp(const Row& member, Pid group, int signal);

// Leftovers are the members that outlive the command. This sorts them into the busy, which have
// work to finish, and the idle, which would run for ever. It also times how long the busy ones get.
// It is made when the command has ended.
class Leftovers {
 public:
  Leftovers(const Stdio& stdio, double linger_ms);

  // When Review() is next due.
  double review_at() const { return review_at_; }

  // Looks at the members, and returns whether the owner should be told of a change.
  // `interrupted_group` gives the group that a Ctrl-C has reached, or kUnknown.
  bool Review(Members& members,
              const std::function<Pid(const std::vector<Row>&)>& interrupted_group);

  // Starts the time that the busy leftovers get. Call it once the idle ones have been killed,
  // because a filter cannot finish while an idle process holds its input open.
  void StartClock();

  bool is_sorted() const { return is_sorted_; }
  const std::set<Pid>& busy() const { return busy_; }

  Pace pace() const { return pace_; }
  bool is_time_up() const { return pace_ == Pace::kTimeUp; }

 private:
  void Sort(const Pipeline& pipeline, Pid interrupted_group, bool is_blind);
  void FollowBusy(const Pipeline& pipeline);

  const Stdio stdio_;
  const double linger_ms_;
  const double ended_at_ = Now();
  double review_at_;
  Linger linger_{linger_ms_};
  std::set<Pid> busy_;
  std::set<Pid> idle_;
  bool is_sorted_ = false;
  Pace pace_ = Pace::kWorking;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_LEFTOVERS_H_
