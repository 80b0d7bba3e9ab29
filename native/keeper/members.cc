#include "keeper/members.h"

#include <unistd.h>

#include <algorithm>

#include "keeper/clock.h"

namespace proctable {
namespace {

// No system goes through all its PIDs this fast.
constexpr double kShortestLapMs = 1000;
// macOS holds a session leader in its exit until its terminal's output has been read, which may be
// never. It has closed its files by then, and counts as dead.
constexpr double kLongestUsualExitMs = 100;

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
  query.columns = kState | columns;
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

}  // namespace proctable
