#ifndef PROCTABLE_LINUX_BIRTHS_H_
#define PROCTABLE_LINUX_BIRTHS_H_

#include <vector>

#include "backend.h"
#include "linux/procfs.h"

namespace proctable {

// Finds new processes, sample after sample, by trying each number that the kernel has handed out.
// It lists /proc only where that cannot tell.
class Births {
 public:
  struct Found {
    std::vector<Pid> pids;   // every process that is new since the last call, among some old ones
    bool is_at_rest = true;  // no number has been handed out since the last call
  };

  // The first call of a sample. `max_age_ms` is how long it may overlook a process whose PID was
  // chosen for it, as CRIU does.
  Error Begin(const Procfs& proc, double now, double max_age_ms, Found& found);

  // Goes on, for those born during the sample.
  Error Continue(const Procfs& proc, Found& found);

  // For each process that is new to the caller, however it was found. One with an old number shows
  // that the kernel's count has been set, so that there may be more: the next call lists /proc.
  void NoteNewcomer(Pid pid);

  // False where the kernel does not tell its last PID, so that every call lists /proc.
  bool has_clock() const { return tried_to_ != 0; }

 private:
  Error List(const Procfs& proc, Found& found);
  void Try(const Procfs& proc, Pid pid, Found& found);
  void TryUnborn(const Procfs& proc, Found& found);

  PidClock clock_;  // at the beginning of the sample
  Pid old_to_ = 0;  // the last number that was handed out before this sample; 0 after a listing
  Pid tried_to_ = 0;
  std::vector<Pid> unborn_;   // numbers that are taken, but as yet by no process or thread
  std::vector<Pid> awaited_;  // the same, at the beginning of the sample
  bool must_list_ = false;
  bool has_odd_forks_ = false;  // since `listed_at_`: forks that did not take our next number
  double listed_at_ = 0;
};

}  // namespace proctable

#endif  // PROCTABLE_LINUX_BIRTHS_H_
