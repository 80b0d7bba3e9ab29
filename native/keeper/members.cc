#include "keeper/members.h"

#include <unistd.h>

#include <algorithm>

#include "keeper/clock.h"
#include "keeper/orphans.h"

namespace proctable {
namespace {

// A look is repeated if a process ended before we could tell whether it was a stray. On a busy
// machine that happens every time, so the repeats are bounded.
constexpr int kMaxRounds = 4;
// macOS holds a session leader in its exit until its terminal's output has been read, which may be
// never. It has closed its files by then, so one that has been exiting for this long counts as
// dead.
constexpr double kLongestUsualExitMs = 100;

}  // namespace

bool Members::Knows(const Row& row) const {
  const auto known = rows_.find(row.pid);
  return known != rows_.end() && known->second.start == row.start;
}

// Forgets the group and session ids that may have been reused. An id is kept if a known member is
// still in that group or session. It is also kept if the last look was too recent for the PIDs to
// have wrapped round, unless an unknown process has it as its PID.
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

// Keeps the rows that a parent, group or session ties to the tree. True if one of them is new.
bool Members::Gather(const Table& table) {
  const Pid self = getpid();
  DropDoubtfulIds(table);
  RowsByPid found;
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
  return has_news;
}

bool Members::AreAllEnding() const {
  return std::all_of(rows_.begin(), rows_.end(), [](const auto& it) {
    return it.second.state == State::kZombie || it.second.exiting;
  });
}

bool Members::Look(uint32_t columns) {
  const double began = Now();
  // Ask before reading the table. If the stream's last known writer has passed it to a child and
  // exited, the table will then have that child, and we keep the stream that identifies it.
  const bool holds_idle_stream = traces_.HoldsIdleStream(rows_);
  bool has_news = false;
  bool is_settled = false;
  are_gone_ = false;
  for (int round = 1; round <= kMaxRounds; round++) {
    Query query{Scope::kAll, {}, columns};
    if (adopts_orphans_) {
      std::set<Pid> roots = {getpid()};
      for (const auto& [pid, row] : rows_) roots.insert(pid);
      query = {Scope::kTrees, {roots.begin(), roots.end()}, columns};
    }
    Table table;
    Strays strays;
    if ((failure_ = ReadTable(query, table))) break;
    has_news |= Gather(table);
    looked_at_ = began;
    failure_ = adopts_orphans_ ? traces_.SeekNewborns(rows_, strays)
                               : traces_.SeekIn(table, rows_, strays);
    if (failure_) break;
    is_settled = table.settled && strays.rows.empty();
    if (strays.rows.empty() && (strays.is_complete || !AreAllEnding())) break;
    // Add the strays, so that the next round finds their relatives.
    for (const Row& row : strays.rows) rows_[row.pid] = row;
    has_news |= !strays.rows.empty();
  }
  if (failure_) {
    traces_.LetGoOfIdleStreams({});
    return has_news;
  }
  traces_.ForgetOldMarks();
  if (holds_idle_stream) traces_.LetGoOfIdleStreams(rows_);

  ending_since_ = AreAllEnding() ? std::min(ending_since_, began) : kNever;
  const auto is_dead = [](const auto& it) { return it.second.state == State::kZombie; };
  are_gone_ = is_settled && (began - ending_since_ > kLongestUsualExitMs ||
                             std::all_of(rows_.begin(), rows_.end(), is_dead));
  return has_news;
}

bool Members::MayHaveStrays() {
  // Most commands end before any look has been made. If no newborn bears the mark either, no row
  // need be read.
  if (Strays strays; rows_.empty() && !traces_.SeekNewborns(rows_, strays)) {
    if (strays.rows.empty() && strays.is_complete) return false;
    for (const Row& row : strays.rows) rows_[row.pid] = row;
  }
  Look();
  return failure_ ? IsShortage(failure_) : !are_gone_;
}

Fd Members::WatchOne() const {
  const std::vector<Row> rows = failure_ ? std::vector<Row>{} : ParentsFirst();
  return rows.empty() ? Fd() : WatchExit(rows.front());
}

std::vector<int64_t> Members::ListStrays() const {
  const Pid self = getpid();
  std::vector<int64_t> list;
  for (const auto& [pid, row] : rows_) {
    if (row.state == State::kZombie || row.ppid == self || Shows(row.ppid)) continue;
    list.insert(list.end(), {pid, static_cast<int64_t>(row.start)});
  }
  return list;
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
