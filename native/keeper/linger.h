#ifndef PROCTABLE_KEEPER_LINGER_H_
#define PROCTABLE_KEEPER_LINGER_H_

#include <map>
#include <optional>
#include <set>

#include "keeper/clock.h"
#include "keeper/pipeline.h"

namespace proctable {

// The time that busy leftovers get. It begins anew for as long as the command's output is held up
// by its reader, or is moving through a filter that nothing refills.
//
// `yes` behind a slow reader looks like `sort` behind one. But the output that a command has left
// is no larger than the memory and the pipes of its leftovers. Once they have written that much
// they are making more, and the time runs.
class Linger {
 public:
  explicit Linger(double linger_ms) : linger_ms_(linger_ms) {}

  // Does nothing the second time.
  void Start();

  double ends_at() const { return ends_at_; }

  // To be called at each look, from the one that has sorted the leftovers.
  void Watch(const Pipeline& pipeline, const std::set<Pid>& busy);

 private:
  // A member as of the last look.
  struct Progress {
    double cpu_time_ms = 0;
    double written_bytes = 0;
    bool has_run = false;    // since the look before
    double moved_bytes = 0;  // in that time
    bool is_writer = false;  // at any time since the sorting
  };

  void NoteProgress(const Pipeline& pipeline);
  std::set<Pid> FindFinishing(const Pipeline& pipeline) const;

  const double linger_ms_;
  double ends_at_ = kNever;
  double watched_at_ = kNever;
  double moved_at_ = 0;
  double unproven_ms_ = 0;  // how long the filters have gone without taking from their inputs
  std::optional<double> backlog_bytes_;  // the most that can be left of the command's output
  std::map<Pid, Progress> progress_;
  // By the inputs that the filters had at the sorting. A later one has none of the command's
  // output.
  std::map<StreamId, double> unread_bytes_;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_LINGER_H_
