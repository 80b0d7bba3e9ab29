#ifndef PROCTABLE_KEEPER_LEFTOVERS_H_
#define PROCTABLE_KEEPER_LEFTOVERS_H_

#include <array>
#include <functional>
#include <set>
#include <vector>

#include "backend.h"
#include "keeper/clock.h"
#include "keeper/members.h"
#include "posix/inspect.h"

namespace proctable {

// The stdin, stdout and stderr that the command was given.
using Stdio = std::array<Stream, 3>;

Stdio ReadOwnStdio();

// Whether a member that lives on after `signal` went to `group` must be running its handler.
bool IsCleaningUp(const Row& member, Pid group, int signal);

// Tells the leftovers that have work to finish from those that would only go on idling, and keeps
// the time that the busy ones get. It is made when the command has ended.
class Leftovers {
 public:
  Leftovers(const Stdio& stdio, double linger_ms);

  // When Review() is next due.
  double review_at() const { return review_at_; }

  // Looks at the members, and returns whether there is news. `interrupted_group` gives the group
  // that a Ctrl-C has reached, or kUnknown.
  bool Review(Members& members,
              const std::function<Pid(const std::vector<Row>&)>& interrupted_group);

  // To be called once the idle have been dealt with: a filter may have been waiting for their end.
  void StartClock();

  bool is_sorted() const { return is_sorted_; }
  const std::set<Pid>& busy() const { return busy_; }

  // Whether the busy have had their time.
  bool is_time_up() const { return is_time_up_; }

 private:
  const Stdio stdio_;
  const double linger_ms_;
  const double ended_at_ = Now();
  double review_at_;
  double linger_until_ = kNever;
  std::set<Pid> busy_;
  bool is_sorted_ = false;
  bool is_time_up_ = false;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_LEFTOVERS_H_
