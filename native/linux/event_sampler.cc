// Keeps rows true without reading `stat`. A parent changes only when the old one exits, and a
// zombie appears only by an exit, so exit events and getpgid() keep the base row exact.
//
// No event tells of the other columns. But most of them change only while the process runs, so its
// CPU clock, which costs a tenth of `stat`, says which rows to read again. That is only a hint:
//   - a process that is running on another core is not charged until the next timer tick;
//   - in a virtual machine, stolen time can erase a short run for good;
//   - memory, state, paths and the terminal can be changed from outside.
// So every row is also read again once it is `max_age_ms` old.
#include <sys/epoll.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <unordered_map>
#include <unordered_set>

#include "linux/host.h"
#include "linux/pass.h"
#include "linux/pidfd.h"
#include "linux/row.h"
#include "linux/sampler.h"
#include "linux/zombie_probe.h"

namespace proctable {
namespace {

// Rows that were first read together expire in this many batches, so that no sample pays for all.
constexpr int kExpiryBatches = 61;

class EventSampler final : public HoldingSampler {
 public:
  using HoldingSampler::HoldingSampler;

 private:
  struct Held {
    Fd pidfd;
    double expires_at;
    double cpu_ms;  // read before the row was
    bool has_run = false;
  };

  struct Review {
    std::vector<Pid> missing;   // listed processes that have no row
    std::vector<Pid> unheld;    // whose handles would let those keep their rows next time
    std::vector<Pid> outdated;  // rows whose base is true, but whose other columns may not be
  };

  size_t CountHandles() const override { return held_.size(); }

  void Forget() override {
    held_.clear();
    epoll_.Close();
    forks_ = 0;
  }

  bool IsOfAll() const { return query_.scope == Scope::kAll; }

  Error Sample(const Procfs& proc) override {
    now_ = ReadClockMs(CLOCK_BOOTTIME);
    Pid born_after = 0;
    if (Error error = List(proc, born_after)) return error;
    if (Error error = DropExited()) return error;

    const Review review = ReviewRows();
    // Handles first: what happens after a row is read must raise an event.
    for (const Pid pid : review.unheld) {
      if (!held_.count(pid) && !Hold(pid)) break;
    }

    Pass pass(proc, query_, table_);
    if (Error error = pass.Read(review.missing)) return error;
    if (Error error = RereadOutdated(pass, review.outdated)) return error;
    if (!IsOfAll()) {
      ReleaseFormerParents();
      return {};
    }
    if (Error error = pass.ChaseBirths(born_after, listed_)) return error;
    if (Error error = pass.RepairLinks()) return error;
    if (!table_.settled || !table_.unreadable.empty()) forks_ = 0;
    return {};
  }

  // Lists at least the processes that were not born after `born_after`. Listing /proc is most of
  // the cost of a sample, and needless when each fork since the last took the next number: the
  // chase will find them.
  Error List(const Procfs& proc, Pid& born_after) {
    if (!IsOfAll()) {
      listed_ = query_.pids;
      return {};
    }
    const Pid previous_pid = std::exchange(last_pid_, proc.LastPid());
    const uint64_t previous_forks = std::exchange(forks_, CountForks(proc));
    const bool is_counted =
        previous_pid != 0 && previous_forks != 0 && last_pid_ >= previous_pid &&
        forks_ - previous_forks == static_cast<uint64_t>(last_pid_ - previous_pid);
    born_after = is_counted ? previous_pid : last_pid_;
    if (!is_counted) return ListPids(proc.fd(), listed_);
    listed_.clear();
    for (const Row& row : table_.rows) listed_.push_back(row.pid);
    return {};
  }

  Error DropExited() {
    epoll_event events[256];
    for (int count = std::size(events); epoll_ && count == std::size(events);) {
      count = RetryOnEintr([&] { return epoll_wait(epoll_.get(), events, std::size(events), 0); });
      if (count < 0) return {errno, "epoll_wait"};
      for (int i = 0; i < count; i++) held_.erase(events[i].data.fd);
    }
    return {};
  }

  // Leaves only the rows whose base is proven unchanged. All questions about one process are asked
  // together, while the kernel's records of it are in the cache.
  Review ReviewRows() {
    // The base row needs the clocks only to find the zombies that raise no event.
    const bool reads_clocks = query_.columns != 0 || now_ >= probe_at_;
    if (reads_clocks) probe_at_ = now_ + kZombieProbeInterval.count();

    Review review;
    std::vector<Row>& rows = table_.rows;
    auto old = rows.begin();
    auto place = rows.begin();  // of the next row that stays
    for (const Pid pid : listed_) {
      while (old != rows.end() && old->pid < pid) ++old;
      const bool known = old != rows.end() && old->pid == pid;
      const auto held = known ? held_.find(pid) : held_.end();
      if (held != held_.end() && HasSameLinks(*old)) {
        if (reads_clocks && IsDue(*old, held->second)) review.outdated.push_back(pid);
        old->kept = true;
        if (place != old) *place = std::move(*old);
        ++place;
        continue;
      }
      review.missing.push_back(pid);
      if (known && old->state == State::kZombie) continue;
      review.unheld.push_back(pid);
      if (known && !IsOfAll() && old->ppid != 0) review.unheld.push_back(old->ppid);
    }
    rows.erase(place, rows.end());
    return review;
  }

  bool HasSameLinks(const Row& row) const {
    if (row.ppid != 0 && !held_.count(row.ppid)) return false;
    if (row.sid == row.pid) return true;  // a session leader can change neither id
    if (getpgid(row.pid) != row.pgid) return false;
    // setsid() makes the group's id the PID, which shows unless it was so before.
    return row.pgid != row.pid || getsid(row.pid) == row.sid;
  }

  // Whether the row is to be read again. If so, its age counts from now.
  bool IsDue(const Row& row, Held& held) const {
    const double cpu_ms = ReadCpuClockMs(row.pid);
    const bool has_run = cpu_ms == kUnknown || cpu_ms != std::exchange(held.cpu_ms, cpu_ms);
    // One that ran a moment ago, or was running, may be on a core now and not charged yet.
    const bool had_run = std::exchange(held.has_run, has_run) || row.state == State::kRunning;
    if (!has_run && !had_run && now_ < held.expires_at) return false;
    held.expires_at = now_ + MaxAgeMs();
    return true;
  }

  double MaxAgeMs() const { return query_.columns == 0 ? INFINITY : query_.max_age_ms; }

  Error RereadOutdated(Pass& pass, const std::vector<Pid>& outdated) {
    std::unordered_set<Pid> exited;
    for (const Pid pid : outdated) {
      if (Error error = pass.Reread(pid)) return error;
      const Row* const row = pass.Find(pid);
      if (row && row->state == State::kZombie) exited.insert(pid);
    }
    if (exited.empty()) return {};

    // These exits have raised no event, and under a debugger they may never.
    for (const Pid pid : exited) held_.erase(pid);
    std::vector<Pid> orphans;
    for (const Row& row : table_.rows) {
      if (exited.count(row.ppid)) orphans.push_back(row.pid);
    }
    for (const Pid pid : orphans) {
      if (Error error = pass.Reread(pid)) return error;
    }
    return {};
  }

  // A sampler of some PIDs holds their parents too, but only for as long as they are parents.
  void ReleaseFormerParents() {
    std::unordered_set<Pid> needed;
    for (const Row& row : table_.rows) needed.insert({row.pid, row.ppid});
    for (auto held = held_.begin(); held != held_.end();) {
      held = needed.count(held->first) ? std::next(held) : held_.erase(held);
    }
  }

  // False when it is no use trying the next process.
  bool Hold(Pid pid) {
    if (!HasRoom()) return false;
    Fd pidfd = OpenPidfd(pid);
    if (!pidfd) return !IsProcess(pid);
    if (!epoll_) epoll_ = Fd(epoll_create1(EPOLL_CLOEXEC));
    epoll_event event{};
    event.events = EPOLLIN | EPOLLONESHOT;
    event.data.fd = pid;
    if (!MayHold(pidfd.get()) || epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, pidfd.get(), &event) < 0) {
      return false;
    }
    const double first_age = MaxAgeMs() * (pid % kExpiryBatches + 1) / kExpiryBatches;
    held_.emplace(pid, Held{std::move(pidfd), now_ + first_age, ReadCpuClockMs(pid)});
    return true;
  }

  std::unordered_map<Pid, Held> held_;
  Fd epoll_;
  std::vector<Pid> listed_;
  Pid last_pid_ = 0;
  uint64_t forks_ = 0;
  double now_ = 0;  // when this sample began
  double probe_at_ = 0;
};

}  // namespace

std::unique_ptr<Sampler> OpenEventSampler(const Query& query, size_t max_handles) {
  return std::make_unique<EventSampler>(query, max_handles);
}

}  // namespace proctable
