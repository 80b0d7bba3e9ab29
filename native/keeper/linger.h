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
// is no larger than the memory and the pipes of its leftovers, so that much is always waited for.
// Whoever writes more may be `cat` as well as `yes`, and is believed for a while.
class Linger {
 public:
  explicit Linger(double linger_ms) : linger_ms_(linger_ms) {}

  // Does nothing the second time.
  void Start();

  double ends_at() const { return ends_at_; }

  // When a busy one last had work in hand, as far as can be seen.
  double active_at() const { return active_at_; }

  // To be called at each look, from the one that has sorted the leftovers.
  void Watch(const Pipeline& pipeline, const std::set<Pid>& busy);

 private:
  // A member as of the last look.
  struct Progress {
    double cpu_time_ms = 0;
    double written_bytes = 0;
    double moved_bytes = 0;        // since the look before
    bool has_worked = false;       // in that time
    bool may_have_worked = false;  // a filter that sleeps between its lines may buffer them all
    bool is_writer = false;        // at any time since the sorting
    bool is_filter = false;  // it or an ancestor was one at the sorting, and may have read ahead
  };

  void NoteProgress(const Pipeline& pipeline, double passed_ms);
  bool IsFilter(Pid pid) const { return progress_.count(pid) && progress_.at(pid).is_filter; }
  std::set<Pid> FindFinishing(const Pipeline& pipeline) const;
  bool NoteTaken(const Pipeline& pipeline, const Pipeline::Stage& filter);

  const double linger_ms_;
  double ends_at_ = kNever;
  double watched_at_ = kNever;
  double moved_at_ = 0;
  double active_at_ = kNever;
  double unproven_ms_ = 0;  // how long we have believed, with no sign that the output is finite
  std::optional<double> backlog_bytes_;  // the most that can be left of the command's output
  std::map<Pid, Progress> progress_;
  // By the inputs that the filters had at the sorting. There may be no end of later ones.
  std::map<StreamId, double> unread_bytes_;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_LINGER_H_
