#include "keeper/members.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "keeper/clock.h"

namespace proctable {
namespace {

// No system goes through all its PIDs this fast.
constexpr double kShortestLapMs = 1000;

void Signal(const Row& row, int signal) {
  std::unique_ptr<Process> process;
  // There is nobody left to tell of a failure.
  if (!OpenProcess(row.pid, row.start, process)) (void)process->Signal(signal);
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

bool Members::Look() {
  const Pid self = getpid();
  const double began = Now();
  Table table;
  are_gone_ = false;
  if (ReadTable(adopts_orphans_ ? Query{Scope::kTrees, {self}} : Query{}, table)) return false;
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
  are_gone_ = table.settled && std::all_of(rows_.begin(), rows_.end(), [](const auto& member) {
                return member.second.state == State::kZombie;
              });
  return has_news;
}

void Members::SignalAll(int signal) const {
  std::multimap<uint64_t, const Row*> by_start;
  for (const auto& [pid, row] : rows_) {
    if (row.state != State::kZombie) by_start.emplace(row.start, &row);
  }
  // The eldest first: a shell that outlives its child for a moment goes on to its next command.
  for (const auto& [start, row] : by_start) Signal(*row, signal);
}

void Members::Ask(int signal) {
  Look();
  SignalAll(signal);
  for (const auto& [pid, row] : rows_) {
    if (row.state == State::kStopped) Signal(row, SIGCONT);
  }
}

}  // namespace proctable
