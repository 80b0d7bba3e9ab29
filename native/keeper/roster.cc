#include "keeper/roster.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "keeper/orphans.h"
#include "keeper/signalling.h"
#include "posix/inspect.h"

namespace proctable {
namespace {

// Whether the process may catch, ignore or wait for the signal, rather than die of it at once.
bool MayHeed(const Row& row, int signal) {
  return signal > 31 || (static_cast<int64_t>(row.heeded) >> (signal - 1) & 1) ||
         MayAwaitSignal(row.pid);
}

template <typename Test>
std::vector<Row> Filter(const std::vector<Row>& rows, Test test) {
  std::vector<Row> chosen;
  std::copy_if(rows.begin(), rows.end(), std::back_inserter(chosen), test);
  return chosen;
}

}  // namespace

void Roster::Note(Pid pid, uint64_t start, Standing standing) {
  Standing& noted = standings_[{pid, start}];
  if (noted != Standing::kAsked || standing == Standing::kSpared) noted = standing;
}

void Roster::NoteOutsideKill(const std::vector<Row>& rows, Pid command, int signal) {
  is_round_on_ = true;
  for (const Row& row : Unspared(rows)) {
    if (MayHeed(row, signal)) {
      Note(row.pid, row.start, Standing::kAsked);
    } else if (row.pid == command) {
      NoteIfNew(row, Standing::kOwed);
    }
  }
}

void Roster::EndRound() {
  is_round_on_ = false;
  for (auto& [process, standing] : standings_) {
    if (standing == Standing::kAsked) standing = Standing::kOwed;
  }
}

bool Roster::SparesAny() const {
  const auto is_spared = [](const auto& it) { return it.second == Standing::kSpared; };
  return spares_unjudged_ || std::any_of(standings_.begin(), standings_.end(), is_spared);
}

bool Roster::IsTracedToSpared(const Row& row) const {
  return std::any_of(standings_.begin(), standings_.end(), [&](const auto& it) {
    const auto [pid, start] = it.first;
    return it.second == Standing::kSpared && row.start >= start &&
           (row.pgid == pid || row.sid == pid || BearsMarkOf(row, pid, start));
  });
}

bool Roster::WasAsked(const Row& row) const {
  const auto noted = standings_.find({row.pid, row.start});
  return noted != standings_.end() && noted->second == Standing::kAsked;
}

// Gives each member a standing. One that has none noted was born since the last note, and takes its
// parent's.
std::map<Pid, Standing> Roster::Judge(const std::vector<Row>& rows) const {
  const bool spares_any = SparesAny();
  std::map<Pid, Standing> judged;
  for (const Row& row : rows) {
    const auto noted = standings_.find({row.pid, row.start});
    const auto parent = judged.find(row.ppid);
    Standing standing = is_round_on_ ? Standing::kAsked : Standing::kOwed;
    if (parent != judged.end()) standing = parent->second;
    if (noted != standings_.end()) {
      standing = noted->second;
    } else if (spares_unjudged_ || (spares_any && IsTracedToSpared(row))) {
      standing = Standing::kSpared;
    }
    judged[row.pid] = standing;
  }
  return judged;
}

std::vector<Row> Roster::Unspared(const std::vector<Row>& rows) const {
  std::map<Pid, Standing> judged = Judge(rows);
  return Filter(rows, [&](const Row& row) { return judged[row.pid] != Standing::kSpared; });
}

std::vector<Row> Roster::Unasked(const std::vector<Row>& rows) const {
  std::map<Pid, Standing> judged = Judge(rows);
  return Filter(rows, [&](const Row& row) { return judged[row.pid] != Standing::kAsked; });
}

std::vector<Row> Roster::Owed(const std::vector<Row>& rows) const {
  std::map<Pid, Standing> judged = Judge(rows);
  return Filter(rows, [&](const Row& row) { return judged[row.pid] == Standing::kOwed; });
}

// The ancestors of each sandbox that has something to finish. The death of any of them may kill the
// sandbox's init, as under `unshare --kill-child`, and then the kernel kills all in the sandbox. An
// init has something to finish if it heeds the signal or has children. One with no handler never
// gets the signal.
std::set<Pid> Roster::AboveBusySandboxes(const std::vector<Row>& rows, int signal) const {
  std::set<Pid> busy;
  std::map<Pid, Pid> parents;
  for (const Row& row : rows) {
    if (MayHeed(row, signal)) busy.insert(row.pid);
    // Once we are waiting, only children that were asked count. Otherwise an init that keeps
    // starting new ones would be waited for until the end.
    if ((held_back_.empty() || WasAsked(row)) && parents.count(row.ppid)) busy.insert(row.ppid);
    parents[row.pid] = row.ppid;
  }
  std::set<Pid> above;
  for (const Pid init : NamespaceInitsAmong({busy.begin(), busy.end()})) {
    for (Pid pid = parents[init]; parents.count(pid) && above.insert(pid).second;)
      pid = parents[pid];
  }
  return above;
}

std::vector<Row> Roster::Ask(const std::vector<Row>& rows, int signal, std::set<Pid> busy) {
  for (const Row& row : rows) {
    if (busy.count(row.ppid)) busy.insert(row.pid);
  }
  const std::set<Pid> above_sandboxes = AboveBusySandboxes(rows, signal);
  std::vector<Row> due;
  for (Row& row : Owed(rows)) {
    const bool waits = busy.count(row.pid) || above_sandboxes.count(row.pid);
    Note(row.pid, row.start, waits ? Standing::kOwed : Standing::kAsked);
    if (!waits) {
      due.push_back(std::move(row));
    } else if (!busy.count(row.pid)) {
      held_back_.insert(row.pid);
    }
  }
  SignalPolitely(due, signal);
  return due;
}

std::vector<Row> Roster::AskHeldBack(const std::vector<Row>& rows, int signal, double spent) {
  const std::set<Pid> above_sandboxes = AboveBusySandboxes(rows, signal);
  const std::set<Pid> held_back = std::exchange(held_back_, {});
  std::vector<Row> due;
  for (Row& row : Owed(rows)) {
    if (!held_back.count(row.pid)) continue;
    if (above_sandboxes.count(row.pid) && spent < (MayHeed(row, signal) ? 0.5 : 1)) {
      held_back_.insert(row.pid);
    } else {
      Note(row.pid, row.start, Standing::kAsked);
      due.push_back(std::move(row));
    }
  }
  SignalPolitely(due, signal);
  return due;
}

}  // namespace proctable
