#ifndef PROCTABLE_KEEPER_LINGER_H_
#define PROCTABLE_KEEPER_LINGER_H_

#include <map>
#include <optional>
#include <set>

#include "keeper/clock.h"
#include "keeper/pipeline.h"

namespace proctable {

// The deadline for busy leftovers. It is put off for as long as the command's output is held up by
// a slow reader, or is moving through a filter whose input must run out.
//
// The difficulty is that behind a slow reader, `yes`, which never ends, looks just like `sort`,
// which will. But output that already exists can be no larger than the leftovers' memory and pipes,
// so that many bytes are always waited for. A process that writes more may still be finite, as
// `cat` is, so it gets the benefit of the doubt for a limited time.
class Linger {
 public:
  explicit Linger(double linger_ms) : linger_ms_(linger_ms) {}

  // Sets the deadline, unless it has one.
  void Start();

  double ends_at() const { return ends_at_; }

  // When a busy leftover was last seen to have work.
  double active_at() const { return active_at_; }

  // Call this at each look, starting with the one that sorted the leftovers.
  void Watch(const Pipeline& pipeline, const std::set<Pid>& busy);

 private:
  // A member as of the last look.
  struct Progress {
    double cpu_time_ms = 0;
    double written_bytes = 0;
    double moved_bytes = 0;        // since the look before
    bool has_worked = false;       // since the look before
    bool may_have_worked = false;  // it has run, and may be buffering what it writes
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
  double unproven_ms_ = 0;  // how long we have waited with no proof that the output ends
  std::optional<double> backlog_bytes_;  // the most that can be left of the command's output
  std::map<Pid, Progress> progress_;
  // The unread bytes in each input that a filter had at the sorting. Later inputs are not tracked,
  // because a script could go on making new ones for ever.
  std::map<StreamId, double> unread_bytes_;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_LINGER_H_
