#include "linux/births.h"

#include <algorithm>
#include <utility>

#include "linux/host.h"
#include "linux/pass.h"
#include "linux/pidfd.h"

namespace proctable {

Error Births::Begin(const Procfs& proc, double now, double max_age_ms, Found& found) {
  found = {};
  PidClock clock;
  if (!ReadPidClock(proc, clock)) clock = {};
  const PidClock before = std::exchange(clock_, clock);
  const Pid after = std::exchange(last_tried_, clock.last_pid);

  // Each fork normally takes our next PID. A fork that did not is unexplained: its PID may have
  // been chosen for it. But the count of forks is the whole machine's, so in a container most such
  // forks are simply other namespaces'. They force a listing at once only if there are enough for
  // the PIDs to have wrapped round, and otherwise after `max_age_ms`.
  const auto forks = static_cast<int64_t>(clock.forks - before.forks);
  const bool is_unexplained = forks != clock.last_pid - before.last_pid;
  has_unexplained_forks_ |= is_unexplained;
  const bool may_have_lapped = is_unexplained && forks >= clock.lap;
  const bool is_overdue = has_unexplained_forks_ && now - listed_at_ >= max_age_ms;
  const bool is_known = before.last_pid != 0 && after != 0 && clock.last_pid != 0;

  last_old_pid_ = after;
  unborn_at_begin_ = unborn_;
  TryUnborn(proc, found);
  if (!is_known || may_have_lapped || is_overdue || !AreFewEnoughToTry(after, last_tried_)) {
    has_unexplained_forks_ = false;
    listed_at_ = now;
    return List(proc, found);
  }
  // An unexplained fork may also be one that was in flight during the last sample: it had taken its
  // PID, but IsUnused() could not see that yet. So try the last few PIDs again.
  const Pid first = is_unexplained ? FirstPidToTry(after) : after + 1;
  for (Pid pid = first; pid <= last_tried_; pid++) Try(proc, pid, found);
  found.is_at_rest = last_tried_ == after;
  return {};
}

Error Births::Continue(const Procfs& proc, Found& found) {
  found = {};
  // Before the last PID is read. One of the unborn may have appeared, forked and exited by now, and
  // its child's PID must fall within the range that is tried below.
  TryUnborn(proc, found);
  const Pid after = std::exchange(last_tried_, proc.LastPid());
  found.is_at_rest = last_tried_ == after;
  if (must_list_ || after == 0 || !AreFewEnoughToTry(after, last_tried_)) return List(proc, found);
  for (Pid pid = after + 1; pid <= last_tried_; pid++) Try(proc, pid, found);
  return {};
}

void Births::NoteNewcomer(Pid pid) {
  if (pid > last_old_pid_) return;
  must_list_ |=
      std::find(unborn_at_begin_.begin(), unborn_at_begin_.end(), pid) == unborn_at_begin_.end();
}

Error Births::List(const Procfs& proc, Found& found) {
  // This loop only fills `unborn_`. Every process that is visible by now is in the listing.
  for (Pid pid = FirstPidToTry(last_tried_); pid <= last_tried_; pid++) Try(proc, pid, found);
  must_list_ = false;
  last_old_pid_ = 0;
  return ListPids(proc.fd(), found.pids);
}

// A fork takes its PID before the child can be seen, and can stall in between for any length of
// time. Such a PID goes into `unborn_`, to be tried again.
void Births::Try(const Procfs& proc, Pid pid, Found& found) {
  if (IsProcess(pid)) return found.pids.push_back(pid);
  if (IsUnused(proc, pid) || !CanTellUnused(proc)) return;
  if (getpgid(pid) < 0) {
    if (std::find(unborn_.begin(), unborn_.end(), pid) == unborn_.end()) unborn_.push_back(pid);
  } else if (IsProcess(pid)) {
    found.pids.push_back(pid);  // it became visible after the first check
  }
}

void Births::TryUnborn(const Procfs& proc, Found& found) {
  for (const Pid pid : std::exchange(unborn_, {})) Try(proc, pid, found);
}

}  // namespace proctable
