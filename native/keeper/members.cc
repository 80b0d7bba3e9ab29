#include "keeper/members.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "keeper/clock.h"
#include "posix/inspect.h"

namespace proctable {
namespace {

// No system goes through all its PIDs this fast.
constexpr double kShortestLapMs = 1000;
// macOS holds a session leader in its exit until its terminal's output has been read, which may be
// never. It has closed its files by then, and counts as dead.
constexpr double kLongestUsualExitMs = 100;

bool Signal(const Row& row, int signal) {
  std::unique_ptr<Process> process;
  return !OpenProcess(row.pid, row.start, process) && !process->Signal(signal);
}

bool MayHeed(const Row& row, int signal) {
  return signal > 31 || (static_cast<int64_t>(row.heeded) >> (signal - 1) & 1) ||
         AwaitsSignal(row.pid);
}

}  // namespace

bool Members::Knows(const Row& row) const {
  const auto known = rows_.find(row.pid);
  return known != rows_.end() && known->second.start == row.start;
}

// A number stays ours while a known member carries it, or if it cannot have been handed out again.
void Members::DropDoubtfulIds(const Table& table) {
  std::set<Pid> kept;
  if (Now() - looked_at_ < kShortestLapMs) kept = ids_;
  for (const Row& row : table.rows) {
    if (!Knows(row)) {
      kept.erase(row.pid);
      continue;
    }
    for (const Pid id : {row.pgid, row.sid}) {
      if (ids_.count(id)) kept.insert(id);
    }
  }
  ids_ = std::move(kept);
}

bool Members::Look(uint32_t columns) {
  const Pid self = getpid();
  const double began = Now();
  Table table;
  are_gone_ = false;
  Query query = adopts_orphans_ ? Query{Scope::kTrees, {self}} : Query{};
  query.columns = kState | kHeeded | columns;
  has_look_failed_ = static_cast<bool>(ReadTable(query, table));
  if (has_look_failed_) return false;
  DropDoubtfulIds(table);

  std::map<Pid, Row> found;
  bool has_news = false;
  // Children mostly come after their parents, so this seldom takes more than two rounds.
  for (size_t before = SIZE_MAX; before != found.size();) {
    before = found.size();
    for (const Row& row : table.rows) {
      const bool is_child = row.ppid == self || found.count(row.ppid);
      if (!is_child && !Knows(row) && !ids_.count(row.pgid) && !ids_.count(row.sid)) continue;
      found.try_emplace(row.pid, row);
      ids_.insert(row.pid);
      has_news |= !Knows(row);
    }
  }

  std::set<Pid> carried;
  for (const auto& [pid, row] : found) {
    for (const Pid id : {pid, row.pgid, row.sid}) {
      if (ids_.count(id)) carried.insert(id);
    }
  }
  ids_ = std::move(carried);
  rows_ = std::move(found);
  looked_at_ = began;
  const auto all = [&](bool (*test)(const Row&)) {
    return std::all_of(rows_.begin(), rows_.end(), [&](const auto& it) { return test(it.second); });
  };
  const bool are_ending =
      all([](const Row& row) { return row.state == State::kZombie || row.exiting; });
  ending_since_ = are_ending ? std::min(ending_since_, began) : kNever;
  are_gone_ = table.settled && (began - ending_since_ > kLongestUsualExitMs ||
                                all([](const Row& row) { return row.state == State::kZombie; }));
  return has_news;
}

std::vector<Row> Members::ParentsFirst() const {
  std::multimap<Pid, const Row*> children;
  std::vector<const Row*> order;
  for (const auto& [pid, row] : rows_) {
    if (row.state == State::kZombie) continue;
    const auto parent = rows_.find(row.ppid);
    const bool has_parent = parent != rows_.end() && parent->second.state != State::kZombie;
    if (has_parent && parent->second.start <= row.start) {
      children.emplace(row.ppid, &row);
    } else {
      order.push_back(&row);
    }
  }
  std::vector<Row> rows;
  for (size_t next = 0; next < order.size(); next++) {
    rows.push_back(*order[next]);
    const auto [first, last] = children.equal_range(rows.back().pid);
    for (auto child = first; child != last; ++child) order.push_back(child->second);
  }
  return rows;
}

// A sandbox may die with any of the processes above its init, and take all in it along. An init
// that has no handler does not get the signal, so by itself it has nothing to finish.
std::set<Pid> Members::AboveBusySandboxes(int signal) const {
  std::set<Pid> busy;
  std::map<Pid, Pid> parents;
  for (const Row& row : ParentsFirst()) {
    if (MayHeed(row, signal)) busy.insert(row.pid);
    // One that starts another child each time is not waited for again.
    const bool is_awaited = held_back_.empty() || asked_.count({row.pid, row.start});
    if (is_awaited && parents.count(row.ppid)) busy.insert(row.ppid);
    parents[row.pid] = row.ppid;
  }
  std::set<Pid> above;
  for (const Pid init : NamespaceInitsAmong({busy.begin(), busy.end()})) {
    for (Pid pid = parents[init]; parents.count(pid) && above.insert(pid).second;)
      pid = parents[pid];
  }
  return above;
}

void Members::AskHeldBack(int signal, bool is_half_time) {
  is_half_time_ = is_half_time;
  std::set<Pid> others;
  for (const auto& [pid, row] : rows_) {
    if (!held_back_.count(pid)) others.insert(pid);
  }
  Ask(signal, std::move(others));
}

void Members::Ask(int signal, std::set<Pid> spared) {
  const std::set<Pid> above_sandboxes = AboveBusySandboxes(signal);
  held_back_.clear();
  std::vector<Row> due;
  for (Row& row : ParentsFirst()) {
    if (spared.count(row.ppid)) spared.insert(row.pid);
    if (spared.count(row.pid) || asked_.count({row.pid, row.start})) continue;
    if (above_sandboxes.count(row.pid) && !(is_half_time_ && MayHeed(row, signal))) {
      held_back_.insert(row.pid);
    } else {
      asked_.emplace(row.pid, row.start);
      due.push_back(std::move(row));
    }
  }
  // The stopped go first, and children before parents: a death that orphans a group with a stopped
  // process in it makes the kernel send the whole group SIGHUP.
  for (auto row = due.rbegin(); row != due.rend(); ++row) {
    if (row->state == State::kStopped && Signal(*row, signal)) Signal(*row, SIGCONT);
  }
  for (const Row& row : due) {
    if (row.state != State::kStopped) Signal(row, signal);
  }
}

std::set<Pid> Members::Asked() const {
  std::set<Pid> pids;
  for (const auto& [pid, row] : rows_) {
    if (asked_.count({pid, row.start})) pids.insert(pid);
  }
  return pids;
}

std::set<Pid> Members::LivingFamiliesOf(const std::set<Pid>& pids) const {
  std::set<Pid> living;
  for (const Row& row : ParentsFirst()) {
    if (pids.count(row.pid) || living.count(row.ppid)) living.insert(row.pid);
  }
  return living;
}

// A subreaper inherits whatever a dying member has forked, so it never needs to stop anyone. A stop
// shows to the parent, and one that we cannot stop too may react: `su` stops itself, for good.
void Members::StopOrKill() const {
  std::set<Pid> indifferent = {1, getpid()};
  for (const Row& row : ParentsFirst()) {
    if (!adopts_orphans_ && indifferent.count(row.ppid) && Signal(row, SIGSTOP)) {
      indifferent.insert(row.pid);
    } else {
      Signal(row, SIGKILL);
    }
  }
}

void Members::KillAll() const {
  std::vector<Row> rows = ParentsFirst();
  // Of a frozen tree the children go first, as the kernel continues a stopped group once orphaned.
  if (!adopts_orphans_) std::reverse(rows.begin(), rows.end());
  for (const Row& row : rows) Signal(row, SIGKILL);
}

}  // namespace proctable
