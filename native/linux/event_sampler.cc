// A sampler that reads only the rows that may have changed. It follows births and exits. A process
// appears only by a birth, becomes a zombie only by its exit, and gets a new parent only by the old
// one's exit, so those three facts are always exact.
//
// No event tells of the rest of a row, which is read again once it is `max_age_ms` old. With an age
// of 0 there are no columns, and getpgid() keeps the group and session exact.
//
// Most columns change only while the process runs, so its CPU clock, which costs a tenth of `stat`,
// says which rows to read sooner. That is only a hint:
//   - a process that is running on another core is not charged until the next timer tick;
//   - in a virtual machine, stolen time can erase a short run for good;
//   - memory, state, paths and the terminal can be changed from outside.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "linux/births.h"
#include "linux/details.h"
#include "linux/exit_events.h"
#include "linux/life_probe.h"
#include "linux/pass.h"
#include "linux/row.h"
#include "linux/sampler.h"
#include "linux/zombie_probe.h"

namespace proctable {
namespace {

// Columns that are changed from outside, or about once in a process's life. A query with no others
// does not read the CPU clocks.
constexpr uint32_t kSteadyColumns = kName | kNice | kTpgid;

// Rows that were first read together expire in this many batches, so that no sample pays for all.
constexpr int kExpiryBatches = 61;

constexpr int kMaxRounds = 64;

// What is remembered of a process.
struct Known {
  bool has_row = false;
  Pid ppid = 0;
  Pid pgid = 0;
  Pid sid = 0;
  uint64_t start = 0;
  State state = State::kWithheld;
  double expires_at = 0;
  double cpu_ms = kUnknown;  // read before the row was
  bool had_run = false;
  LifeProbe probe;
};

// Whether the process may have run since the last call. False also proves that `pid` has not been
// reused, since another process would not show the same CPU time to the nanosecond.
bool MayHaveRun(Pid pid, Known& known) {
  const double cpu_ms = ReadCpuClockMs(pid);
  const bool has_run = cpu_ms != std::exchange(known.cpu_ms, cpu_ms) || cpu_ms <= 0;
  // The clock of a process that is on a core lags until the next timer tick. So a process that was
  // running, or had run by the last sample, counts as having run.
  return std::exchange(known.had_run, has_run) || has_run || known.state == State::kRunning;
}

bool HasSameGroup(Pid pid, const Known& known) {
  if (known.sid == pid) return true;  // a session leader can change neither id
  if (getpgid(pid) != known.pgid) return false;
  // setsid() sets the group's id to the PID, so the check above has caught it, unless the process
  // led its group already.
  return known.pgid != pid || getsid(pid) == known.sid;
}

class EventSampler final : public HoldingSampler {
 public:
  using HoldingSampler::HoldingSampler;

 private:
  size_t CountHandles() const override { return stats_.size() + exits_.size(); }

  void Forget() override {
    known_.clear();
    children_.clear();
    expiries_.clear();
    polled_.clear();
    due_.clear();
    exits_ = {};
    births_ = {};
  }

  bool IsOfAll() const { return query_.scope == Scope::kAll; }
  bool IsExact() const { return query_.max_age_ms == 0; }
  bool FollowsClocks() const { return query_.columns & ~kSteadyColumns; }

  Error Sample(const Procfs& proc) override {
    now_ = ReadClockMs(CLOCK_BOOTTIME);
    may_hold_ = true;
    table_.is_partial = !known_.empty();
    Births::Found born;
    if (!IsOfAll()) {
      born.pids = query_.pids;
    } else if (Error error = births_.Begin(proc, now_, query_.max_age_ms, born)) {
      return error;
    }
    if (Error error = FindExited()) return error;
    FindExpired();
    FindChanged();

    Pass pass(proc, query_, table_, &stats_);
    if (query_.in_background) pass.SpareACore();
    // Each round reads the processes born during the previous one, and those whose parent that
    // round found to be gone or replaced.
    for (int round = 0;; round++) {
      for (const Pid pid : born.pids) AddIfUnknown(pid);
      if (due_.empty() && born.is_at_rest) break;
      if (round == kMaxRounds) {
        table_.settled = false;
        break;
      }
      if (Error error = ReadDue(proc, pass)) return error;
      born = {};
      if (Error error = IsOfAll() ? births_.Continue(proc, born) : Error{}) return error;
    }
    for (const Unreadable& entry : table_.unreadable) due_.push_back(entry.pid);
    return {};
  }

  Error FindExited() {
    std::vector<Pid> exited;
    if (Error error = exits_.TakeExited(exited)) return error;
    for (const Pid pid : exited) {
      if (known_.count(pid)) due_.push_back(pid);
      AddChildren(pid);
    }
    return {};
  }

  void FindExpired() {
    for (const auto& [expires_at, pid] : expiries_) {
      if (expires_at > now_) break;
      due_.push_back(pid);
    }
  }

  // Polls for the changes that raise no event. If the query needs neither CPU clocks nor exact
  // groups, only the few processes in `polled_` are asked.
  void FindChanged() {
    // A sandbox that hides its last PID may also count CPU time in whole ticks. An unchanged clock
    // then proves nothing, and the row of every polled process is read.
    const bool may_probe = births_.has_clock() && exits_.size() > 0;
    // Under a debugger a process can die without its pidfd saying so. See zombie_probe.h.
    const bool seeks_silent_exits = IsExact() && now_ >= probe_at_;
    if (seeks_silent_exits) probe_at_ = now_ + kZombieProbeInterval.count();
    const bool asks_clocks = FollowsClocks() || seeks_silent_exits;

    const auto may_have_changed = [&](Pid pid, Known& known, bool is_polled) {
      if (is_polled && !may_probe) return true;
      if (is_polled && known.state != State::kZombie) {
        // If there is now room for a pidfd, take one and read the row again: only a row read after
        // the pidfd was opened proves that the two are of the same process.
        if ((!exits_.Has(pid) && Hold(pid)) || !known.probe.IsAlive(pid)) return true;
      }
      if ((is_polled || asks_clocks) && MayHaveRun(pid, known)) return true;
      return IsExact() && !HasSameGroup(pid, known);
    };
    if (asks_clocks || IsExact()) {
      for (auto& [pid, known] : known_) {
        if (may_have_changed(pid, known, polled_.count(pid))) due_.push_back(pid);
      }
    } else {
      for (const auto& [pid, known] : polled_) {
        if (may_have_changed(pid, *known, true)) due_.push_back(pid);
      }
    }
  }

  void AddIfUnknown(Pid pid) {
    const auto is_it = [pid](const Unreadable& entry) { return entry.pid == pid; };
    const std::vector<Unreadable>& unreadable = table_.unreadable;
    if (!known_.count(pid) && std::none_of(unreadable.begin(), unreadable.end(), is_it)) {
      due_.push_back(pid);
    }
  }

  void AddChildren(Pid parent) {
    auto link = children_.lower_bound({parent, 0});
    for (; link != children_.end() && link->first == parent; ++link) due_.push_back(link->second);
  }

  bool HasChildren(Pid parent) const {
    const auto link = children_.lower_bound({parent, 0});
    return link != children_.end() && link->first == parent;
  }

  // False when there are no more handles to be had in this sample.
  bool Hold(Pid pid) {
    if (may_hold_ && !exits_.Has(pid)) may_hold_ = HasRoom() && exits_.Hold(pid);
    return may_hold_;
  }

  Error ReadDue(const Procfs& proc, Pass& pass) {
    std::vector<Pid> pids = std::exchange(due_, {});
    std::sort(pids.begin(), pids.end());
    pids.erase(std::unique(pids.begin(), pids.end()), pids.end());

    // Open pidfds and read clocks before the rows. Whatever happens after a row is read will then
    // show as an event or a changed clock.
    for (const Pid pid : pids) {
      Known& known = known_[pid];
      if (known.state != State::kZombie) Hold(pid);
      if (!IsOfAll() && known.ppid != 0) Hold(known.ppid);
      // A process that has just run will be read at the next sample too, so keep its `stat` open.
      if (may_hold_ && known.had_run && FollowsClocks() && !(query_.columns & kColumnsBeyondStat)) {
        may_hold_ = HoldStat(proc, pid);
      }
      const bool needs_clock = FollowsClocks() || IsExact() || !exits_.Has(pid);
      if (needs_clock && !known.has_row) known.cpu_ms = ReadCpuClockMs(pid);
    }
    if (Error error = pass.Read(pids)) return error;
    for (const Pid pid : pids) Remember(pid, pass.Find(pid));
    for (const Pid pid : pids) CheckParent(pid);
    return {};
  }

  // `row` is null if the process has gone, or is unreadable.
  void Remember(Pid pid, const Row* row) {
    Known& known = known_[pid];
    const Known was = known;
    const bool is_alive = row && row->state != State::kZombie;
    const bool is_new = row && (!was.has_row || was.start != row->start);
    if (is_new) births_.NoteNewcomer(pid);
    if (!is_alive || (is_new && was.has_row)) AddChildren(pid);
    if (!is_alive) exits_.Release(pid);
    if (!is_alive || !known.had_run) stats_.erase(pid);

    expiries_.erase({was.expires_at, pid});
    if (!row || row->ppid != was.ppid) Unlink(was.ppid, pid);
    if (!row) {
      if (was.has_row) table_.gone.push_back(pid);
      polled_.erase(pid);
      known_.erase(pid);
      return;
    }

    known.has_row = true;
    known.ppid = row->ppid;
    known.pgid = row->pgid;
    known.sid = row->sid;
    known.start = row->start;
    known.state = row->state;
    const double share = was.has_row ? 1 : (pid % kExpiryBatches + 1.0) / kExpiryBatches;
    known.expires_at = now_ + LifetimeMs(*row) * share;
    expiries_.emplace(known.expires_at, pid);
    if (row->ppid != 0) children_.emplace(row->ppid, pid);
    // A stopped process with several threads may be under a debugger, and then its pidfd does not
    // report its exit. So it is polled, like a process that has no pidfd.
    if (!exits_.Has(pid) || (row->state == State::kStopped && row->threads > 1)) {
      polled_.emplace(pid, &known);
    } else {
      polled_.erase(pid);
    }
  }

  // A sampler of chosen PIDs also holds a pidfd for each one's parent. It is released here, once no
  // sampled child is left.
  void Unlink(Pid parent, Pid child) {
    children_.erase({parent, child});
    if (!known_.count(parent) && !HasChildren(parent)) exits_.Release(parent);
  }

  // How long a row that has just been read may be kept.
  double LifetimeMs(const Row& row) const {
    // A sampler of chosen PIDs learns of a new parent only from the old parent's pidfd. Without
    // that, the row must be read at every sample.
    if (!IsOfAll() && row.ppid != 0 && !exits_.Has(row.ppid)) return 0;
    if (IsExact()) return INFINITY;
    if (FollowsClocks()) return query_.max_age_ms;
    // A process mostly sets its name and group, and starts its threads, early in life. So a row is
    // kept for no longer than the process's age, which costs a few more reads for each birth.
    const double lived_ms = std::max(now_ - static_cast<double>(row.start) / TicksPerMs(), 0.0);
    const double most_ms = row.threads > 1 ? kZombieProbeInterval.count() : INFINITY;
    return std::min({query_.max_age_ms, lived_ms, most_ms});
  }

  // If the parent has no row, it was born or has died since the child's row was read. If it is
  // younger than the child, the real parent has died and its PID has been reused.
  void CheckParent(Pid pid) {
    const auto child = known_.find(pid);
    if (!IsOfAll() || child == known_.end() || child->second.ppid == 0) return;
    const auto parent = known_.find(child->second.ppid);
    if (parent == known_.end()) {
      AddIfUnknown(child->second.ppid);
    } else if (parent->second.start > child->second.start) {
      due_.push_back(pid);
    }
  }

  std::map<Pid, Known> known_;
  std::set<std::pair<Pid, Pid>> children_;     // the parent, then the child
  std::set<std::pair<double, Pid>> expiries_;  // the soonest first
  std::map<Pid, Known*> polled_;               // those whose exit or reaping raises no event
  std::vector<Pid> due_;                       // to be read in the next round
  ExitEvents exits_;
  Births births_;
  bool may_hold_ = true;
  double now_ = 0;  // when this sample began
  double probe_at_ = 0;
};

}  // namespace

std::unique_ptr<Sampler> OpenEventSampler(const Query& query, size_t max_handles) {
  return std::make_unique<EventSampler>(query, max_handles);
}

}  // namespace proctable
