#ifndef PROCTABLE_LINUX_BIRTHS_H_
#define PROCTABLE_LINUX_BIRTHS_H_

#include <vector>

#include "backend.h"
#include "linux/procfs.h"

namespace proctable {

// Finds new processes, sample after sample, by trying each number that the kernel has handed out.
// It lists /proc only when that could miss a process, or would cost more.
class Births {
 public:
  struct Found {
    std::vector<Pid> pids;   // every process that is new since the last call, among some old ones
    bool is_at_rest = true;  // no number has been handed out since the last call
  };

  // The first call of a sample. `max_age_ms` is how long it may overlook a process whose PID was
  // chosen for it, as CRIU does.
  Error Begin(const Procfs& proc, double now, double max_age_ms, Found& found);

  // The later calls of a sample, which find the processes born during it.
  Error Continue(const Procfs& proc, Found& found);

  // Call this for each process that the caller has not seen before, however it was found. If its
  // PID was handed out before this sample, someone has reset the kernel's counter, and other
  // processes may have been missed too. Then the next call lists /proc.
  void NoteNewcomer(Pid pid);

  // False where the kernel does not tell its last PID, so that every call lists /proc.
  bool has_clock() const { return last_tried_ != 0; }

 private:
  Error List(const Procfs& proc, Found& found);
  void Try(const Procfs& proc, Pid pid, Found& found);
  void TryUnborn(const Procfs& proc, Found& found);

  PidClock clock_;  // at the beginning of the sample
  // The last PID that was handed out before this sample. 0 after a listing.
  Pid last_old_pid_ = 0;
  Pid last_tried_ = 0;
  std::vector<Pid> unborn_;           // PIDs taken by forks whose children cannot be seen yet
  std::vector<Pid> unborn_at_begin_;  // `unborn_` at the beginning of the sample
  bool must_list_ = false;
  bool has_unexplained_forks_ = false;  // since `listed_at_`
  double listed_at_ = 0;
};

}  // namespace proctable

#endif  // PROCTABLE_LINUX_BIRTHS_H_
