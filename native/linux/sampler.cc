#include <sys/epoll.h>

#include <algorithm>
#include <iterator>

#include "backend.h"
#include "linux/host.h"
#include "linux/pass.h"
#include "linux/pidfd.h"
#include "linux/row.h"

namespace proctable {
namespace {

// Every spawn copies the descriptor table, so the default stops well short of a huge limit.
constexpr int64_t kMostHandlesByDefault = 16384;

// What the two kinds of sampler share: a bounded set of handles, given up whenever they might
// mislead or starve a read.
class HoldingSampler : public Sampler {
 public:
  HoldingSampler(const Query& query, size_t max_handles)
      : query_(query), max_handles_(max_handles) {}

  Error Read(Table& table) final {
    Error error = Sample(table);
    if (!error) return {};
    const bool held_any = !held_.empty();
    Forget();
    if (!held_any || !IsShortage(error)) return error;
    return ReadTable(query_, table = Table());
  }

 protected:
  virtual Error Sample(const Procfs& proc, Table& table) = 0;
  virtual void Forget() { held_.clear(); }

  bool HasRoom() const { return held_.size() < max_handles_; }

  const Query query_;
  HeldFiles held_;

 private:
  Error Sample(Table& table) {
    {
      Procfs proc;
      bool hides = false;
      if (Error error = proc.Open()) return error;
      if (Error error = proc.HidesProcesses(hides)) return error;
      if (!hides) return Sample(proc, table);
    }
    // A handle would go on showing a process that has become hidden.
    Forget();
    return ReadTable(query_, table);
  }

  const size_t max_handles_;
};

// For the base row. A parent changes only when the old one exits, and a zombie appears only by an
// exit, so exit events and getpgid() keep a row true without reading `stat`.
class EventSampler final : public HoldingSampler {
 public:
  using HoldingSampler::HoldingSampler;

 private:
  void Forget() override {
    HoldingSampler::Forget();
    epoll_.Close();
    rows_.clear();
    forks_ = 0;
  }

  Error Sample(const Procfs& proc, Table& table) override {
    Pid born_after = 0;
    if (Error error = List(proc, born_after)) return error;
    if (Error error = DropExited()) return error;

    std::vector<Pid> stale;
    std::vector<Pid> unheld;
    table.rows.reserve(listed_.size() + 64);
    auto old = rows_.begin();
    for (const Pid pid : listed_) {
      while (old != rows_.end() && old->pid < pid) ++old;
      const bool known = old != rows_.end() && old->pid == pid;
      const bool held = held_.count(pid);
      if (known && held && IsStillTrue(*old)) {
        table.rows.push_back(std::move(*old));
        continue;
      }
      stale.push_back(pid);
      if (!held && !(known && old->state == State::kZombie)) unheld.push_back(pid);
    }
    // Handles first: what happens after a row is read must raise an event.
    for (const Pid pid : unheld) {
      if (!Hold(pid)) break;
    }

    Pass pass(proc, 0, table);
    if (Error error = pass.Read(stale)) return error;
    if (Error error = pass.ChaseBirths(born_after, listed_)) return error;
    if (Error error = pass.RepairLinks()) return error;
    rows_ = table.rows;
    if (!table.settled || !table.unreadable.empty()) forks_ = 0;
    return {};
  }

  // Lists at least the processes that were not born after `born_after`. Listing /proc is most of
  // the cost of a sample, and needless when each fork since the last took the next number: the
  // chase will find them.
  Error List(const Procfs& proc, Pid& born_after) {
    const Pid previous_pid = std::exchange(last_pid_, proc.LastPid());
    const uint64_t previous_forks = std::exchange(forks_, CountForks(proc));
    const bool is_counted =
        previous_pid != 0 && previous_forks != 0 && last_pid_ >= previous_pid &&
        forks_ - previous_forks == static_cast<uint64_t>(last_pid_ - previous_pid);
    born_after = is_counted ? previous_pid : last_pid_;
    if (!is_counted) return ListPids(proc.fd(), listed_);
    listed_.clear();
    for (const Row& row : rows_) listed_.push_back(row.pid);
    return {};
  }

  bool IsStillTrue(const Row& row) const {
    if (row.ppid != 0 && !held_.count(row.ppid)) return false;
    if (row.sid == row.pid) return true;  // a session leader can change neither id
    if (getpgid(row.pid) != row.pgid) return false;
    // setsid() makes the group's id the PID, which shows unless it was so before.
    return row.pgid != row.pid || getsid(row.pid) == row.sid;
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
    held_.emplace(pid, std::move(pidfd));
    return true;
  }

  Fd epoll_;
  std::vector<Row> rows_;
  std::vector<Pid> listed_;
  Pid last_pid_ = 0;
  uint64_t forks_ = 0;
};

// For columns that change without an event, and for rows whose parents are not watched. Half the
// cost of a row is opening its `stat`, so the files stay open. One that outlives its process fails,
// and never shows the PID's next holder.
class StatSampler final : public HoldingSampler {
 public:
  using HoldingSampler::HoldingSampler;

 private:
  Error Sample(const Procfs& proc, Table& table) override {
    Pass pass(proc, query_.columns, table, &held_);
    if (query_.scope == Scope::kPids) return HoldAndRead(proc, pass, query_.pids);

    const Pid last_pid = proc.LastPid();
    std::vector<Pid> listed;
    if (Error error = ListPids(proc.fd(), listed)) return error;
    if (Error error = HoldAndRead(proc, pass, listed)) return error;
    if (Error error = pass.ChaseBirths(last_pid, std::move(listed))) return error;
    return pass.RepairLinks();
  }

  Error HoldAndRead(const Procfs& proc, Pass& pass, const std::vector<Pid>& pids) {
    for (const Pid pid : pids) {
      if (!held_.count(pid) && !Hold(proc, pid)) break;
    }
    if (Error error = pass.Read(pids)) return error;
    for (auto held = held_.begin(); held != held_.end();) {
      held = pass.Find(held->first) ? std::next(held) : held_.erase(held);
    }
    return {};
  }

  // False when it is no use trying the next process.
  bool Hold(const Procfs& proc, Pid pid) {
    if (!HasRoom()) return false;
    Fd stat;
    if (Error error = OpenAt(proc.fd(), PidPath(pid, "stat").c_str(), 0, stat)) {
      return !IsShortage(error);
    }
    if (!MayHold(stat.get())) return false;
    held_.emplace(pid, std::move(stat));
    return true;
  }
};

}  // namespace

std::unique_ptr<Sampler> OpenSampler(const Query& query, int64_t max_handles) {
  if (max_handles == kUnknown) max_handles = std::min(DescriptorLimit() / 4, kMostHandlesByDefault);
  if (max_handles == 0 || (query.columns & kColumnsBeyondStat)) return nullptr;
  if (query.scope == Scope::kAll && query.columns == 0)
    return std::make_unique<EventSampler>(query, max_handles);
  return std::make_unique<StatSampler>(query, max_handles);
}

}  // namespace proctable
