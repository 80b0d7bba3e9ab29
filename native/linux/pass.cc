#include "linux/pass.h"

#include <algorithm>

#include "heap_sort.h"
#include "linux/pidfd.h"
#include "linux/row.h"
#include "linux/threads.h"

namespace proctable {
namespace {

// Up to this many rows are cheaper to insert one by one than to merge in.
constexpr size_t kFewRows = 4;

constexpr int kMaxChaseRounds = 64;
constexpr int kMaxRepairRounds = 8;

// A fork takes its PID a moment before the child appears in /proc, so the newest numbers may have
// been empty when we looked.
constexpr Pid kForksInFlight = 16;

// Beyond this many new numbers, listing the directory beats trying each.
constexpr Pid kMaxNumbersToTry = 4096;

bool Contains(const std::vector<Pid>& sorted, Pid pid) {
  return std::binary_search(sorted.begin(), sorted.end(), pid);
}

template <typename Item, typename Less>
void MergeIn(std::vector<Item>& sorted, std::vector<Item> more, Less less) {
  // Linux lists processes in order, but imitations of it such as gVisor promise nothing.
  if (!std::is_sorted(more.begin(), more.end(), less)) HeapSort(more.begin(), more.end(), less);
  std::vector<Item> merged(sorted.size() + more.size());
  std::merge(sorted.begin(), sorted.end(), more.begin(), more.end(), merged.begin(), less);
  sorted = std::move(merged);
}

}  // namespace

Pid FirstPidToTry(Pid after) { return std::max(after - kForksInFlight, 0) + 1; }

bool AreFewEnoughToTry(Pid after, Pid last) {
  return last >= after && last - after <= kMaxNumbersToTry;
}

Pass::Pass(const Procfs& proc, const Query& query, Table& table, const HeldFiles* held_stats)
    : proc_(proc), query_(query), table_(table), held_stats_(held_stats) {
  // In this order a delay between the two errs early, so no start time lies in the future.
  const double now = ReadClockMs(CLOCK_REALTIME);
  table_.start_origin_ms = now - ReadClockMs(CLOCK_BOOTTIME);
}

Error Pass::ReadOne(Pid pid, Row& row) const {
  if (held_stats_) {
    const auto held = held_stats_->find(pid);
    if (held != held_stats_->end()) return ReadRow(proc_, pid, query_, row, held->second.get());
  }
  return ReadRow(proc_, pid, query_, row);
}

// This is not part of ReadOne(), because that also runs on helper threads, and `users_` is for one
// thread only.
void Pass::NameUser(Row& row) {
  if ((query_.columns & kUser) && row.uid != kUnknown)
    row.user = users_.Of(static_cast<uid_t>(row.uid));
}

// What one thread has read.
struct Pass::Share {
  std::vector<Pid> taken;
  std::vector<Row> rows;
  std::vector<Pid> failed;
  Error error;
};

Error Pass::ReadShare(PidSource& source, Share& share) const try {
  for (std::vector<Pid> pids;;) {
    if (Error error = source.Take(pids); error || pids.empty()) return error;
    share.taken.insert(share.taken.end(), pids.begin(), pids.end());
    for (const Pid pid : pids) {
      const Error error = ReadOne(pid, share.rows.emplace_back());
      if (error) share.rows.pop_back();
      if (error && error.code != ESRCH) share.failed.push_back(pid);
    }
  }
} catch (const std::bad_alloc&) {
  return {ENOMEM, "malloc"};
}

Error Pass::ReadFrom(PidSource& source, std::vector<Pid>& taken) {
  const size_t expected = source.expected();
  std::vector<Share> shares(CountThreads(expected, spared_cores_));
  for (Share& share : shares) share.rows.reserve(expected / shares.size() * 5 / 4);
  RunOnThreads(shares.size(), [&](size_t i) { shares[i].error = ReadShare(source, shares[i]); });

  std::vector<Row*> rows;
  for (Row& row : table_.rows) rows.push_back(&row);
  for (Share& share : shares) {
    if (share.error) return share.error;
    MergeIn(taken, std::move(share.taken), std::less<Pid>());
    std::vector<Row*> added;
    added.reserve(share.rows.size());
    for (Row& row : share.rows) {
      NameUser(row);
      added.push_back(&row);
    }
    MergeIn(rows, std::move(added), [](const Row* a, const Row* b) { return a->pid < b->pid; });
  }
  std::vector<Row> merged;
  merged.reserve(rows.size() + kForksInFlight);
  for (Row* row : rows) {
    if (merged.empty() || merged.back().pid != row->pid) merged.push_back(std::move(*row));
  }
  table_.rows = std::move(merged);

  // Retry the failures on this thread alone, as the threads together may have run out of
  // descriptors. A process that still fails is recorded as unreadable.
  for (const Share& share : shares) {
    for (const Pid pid : share.failed) {
      if (Error error = Reread(pid)) return error;
    }
  }
  return {};
}

Error Pass::Read(const std::vector<Pid>& pids) {
  const auto has_row = [this](Pid pid) { return Find(pid) != nullptr; };
  if (pids.size() <= kFewRows || std::any_of(pids.begin(), pids.end(), has_row)) {
    for (const Pid pid : pids) {
      if (Error error = Reread(pid)) return error;
    }
    return {};
  }
  PidSource source(pids);
  std::vector<Pid> taken;
  return ReadFrom(source, taken);
}

Error Pass::ReadListing(std::vector<Pid>& listed) {
  PidSource source({});
  if (Error error = source.BeginListing(proc_.fd())) return error;
  return ReadFrom(source, listed);
}

Error Pass::Reread(Pid pid) {
  Row row;
  const Error error = ReadOne(pid, row);
  if (IsShortage(error)) return error;
  NameUser(row);

  std::vector<Unreadable>& unreadable = table_.unreadable;
  unreadable.erase(std::remove_if(unreadable.begin(), unreadable.end(),
                                  [pid](const Unreadable& entry) { return entry.pid == pid; }),
                   unreadable.end());
  if (error.code == EPERM) unreadable.push_back(DescribeUnreadable(pid));

  const auto place = std::partition_point(table_.rows.begin(), table_.rows.end(),
                                          [pid](const Row& it) { return it.pid < pid; });
  if (!Find(pid)) {
    if (!error) table_.rows.insert(place, std::move(row));
  } else if (error) {
    table_.rows.erase(place);
  } else {
    *place = std::move(row);
  }
  return {};
}

// Tries the PIDs in the order of birth. If a parent forks and exits before we reach it, its child
// has a later PID and is visible by the time that we try that.
Error Pass::ReadNumbers(Pid after, Pid last) {
  for (Pid pid = FirstPidToTry(after); pid <= last; pid++) {
    if ((pid <= after && Find(pid)) || !IsProcess(pid)) continue;
    if (Error error = Reread(pid)) return error;
  }
  return {};
}

Error Pass::Relist(Pid after, Pid last, std::vector<Pid>& listed, bool& found) {
  std::vector<Pid> pids;
  if (Error error = ListPids(proc_.fd(), pids)) return error;
  found = false;
  for (const Pid pid : pids) {
    const bool reissued = after <= last ? pid > after && pid <= last : pid > after || pid <= last;
    if (!reissued && Contains(listed, pid)) continue;
    found = true;
    if (Error error = Reread(pid)) return error;
  }
  listed = std::move(pids);
  return {};
}

Error Pass::ChaseBirths(Pid last_pid, std::vector<Pid> listed) {
  for (int round = 0; round < kMaxChaseRounds; round++) {
    const Pid after = std::exchange(last_pid, proc_.LastPid());
    bool found = false;
    if (after == 0 || last_pid == 0) {
      // The kernel does not tell its last PID, so list /proc again until that shows nobody new.
      if (Error error = Relist(0, 0, listed, found)) return error;
      if (!found) return {};
    } else if (round > 0 && last_pid == after) {
      return {};
    } else if (AreFewEnoughToTry(after, last_pid)) {
      if (Error error = ReadNumbers(after, last_pid)) return error;
    } else if (Error error = Relist(after, last_pid, listed, found)) {
      return error;
    }
  }
  table_.settled = false;
  return {};
}

Error Pass::RepairLinks() {
  std::vector<Pid> stale;
  for (int round = 0;; round++) {
    stale.clear();
    const Row* parent = nullptr;
    for (const Row& row : table_.rows) {
      if (row.ppid == 0) continue;
      if (!parent || parent->pid != row.ppid) parent = Find(row.ppid);
      if (parent && parent->start <= row.start) continue;
      // A parent that exists but is hidden from us, as under `hidepid`, will never have a row.
      const bool incomplete = table_.hidden || !table_.unreadable.empty();
      if (!parent && round > 0 && incomplete && IsProcess(row.ppid)) continue;
      stale.push_back(row.pid);
    }
    if (stale.empty()) return {};
    if (round == kMaxRepairRounds) break;

    Pid missing = 0;
    for (const Pid pid : stale) {
      if (Error error = Reread(pid)) return error;
      const Row* const row = Find(pid);
      if (!row || row->ppid == 0 || row->ppid == missing || Find(row->ppid)) continue;
      missing = row->ppid;
      if (Error error = Reread(missing)) return error;
    }
  }
  table_.settled = false;
  return {};
}

}  // namespace proctable
