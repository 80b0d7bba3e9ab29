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
  const Pid after = std::exchange(tried_to_, clock.last_pid);

  // The count of forks is the whole machine's. In a container most of the odd ones are strangers',
  // and only so many that the numbers may have come full circle call for a listing at once.
  const auto forks = static_cast<int64_t>(clock.forks - before.forks);
  const bool is_odd = forks != clock.last_pid - before.last_pid;
  has_odd_forks_ |= is_odd;
  const bool may_have_lapped = is_odd && forks >= clock.lap;
  const bool is_overdue = has_odd_forks_ && now - listed_at_ >= max_age_ms;
  const bool is_known = before.last_pid != 0 && after != 0 && clock.last_pid != 0;

  old_to_ = after;
  awaited_ = unborn_;
  TryUnborn(proc, found);
  if (!is_known || may_have_lapped || is_overdue || !AreFewEnoughToTry(after, tried_to_)) {
    has_odd_forks_ = false;
    listed_at_ = now;
    return List(proc, found);
  }
  // An odd fork may also be one that had its number before IsUnused() could see that.
  const Pid first = is_odd ? FirstPidToTry(after) : after + 1;
  for (Pid pid = first; pid <= tried_to_; pid++) Try(proc, pid, found);
  found.is_at_rest = tried_to_ == after;
  return {};
}

Error Births::Continue(const Procfs& proc, Found& found) {
  found = {};
  // Before the clock is read: one of these that has gone may have forked first.
  TryUnborn(proc, found);
  const Pid after = std::exchange(tried_to_, proc.LastPid());
  found.is_at_rest = tried_to_ == after;
  if (must_list_ || after == 0 || !AreFewEnoughToTry(after, tried_to_)) return List(proc, found);
  for (Pid pid = after + 1; pid <= tried_to_; pid++) Try(proc, pid, found);
  return {};
}

void Births::NoteNewcomer(Pid pid) {
  if (pid > old_to_) return;
  must_list_ |= std::find(awaited_.begin(), awaited_.end(), pid) == awaited_.end();
}

Error Births::List(const Procfs& proc, Found& found) {
  // Only to note the unborn. Whoever is born by the time of the listing is in it.
  for (Pid pid = FirstPidToTry(tried_to_); pid <= tried_to_; pid++) Try(proc, pid, found);
  must_list_ = false;
  old_to_ = 0;
  return ListPids(proc.fd(), found.pids);
}

// A fork takes its number before the child can be seen, and can stall in between for any time.
void Births::Try(const Procfs& proc, Pid pid, Found& found) {
  if (IsProcess(pid)) return found.pids.push_back(pid);
  if (IsUnused(proc, pid) || !CanTellUnused(proc)) return;
  if (getpgid(pid) < 0) {
    if (std::find(unborn_.begin(), unborn_.end(), pid) == unborn_.end()) unborn_.push_back(pid);
  } else if (IsProcess(pid)) {
    found.pids.push_back(pid);  // not a thread, but born a moment ago
  }
}

void Births::TryUnborn(const Procfs& proc, Found& found) {
  for (const Pid pid : std::exchange(unborn_, {})) Try(proc, pid, found);
}

}  // namespace proctable
