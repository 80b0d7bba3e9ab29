// Decides which rows a table holds.
#include <algorithm>
#include <iterator>
#include <utility>

#include "backend.h"
#include "darwin/columns.h"
#include "darwin/kinfo.h"

namespace proctable {
namespace {

constexpr int kMaxRounds = 32;

bool Contains(const std::vector<Pid>& ascending, Pid pid) {
  return std::binary_search(ascending.begin(), ascending.end(), pid);
}

// For a query of trees the further calls are put off until KeepTrees() has dropped the other rows.
Error CompleteUnlessTree(const Query& query, std::vector<Row>& rows) {
  return query.scope == Scope::kTrees ? Error{} : CompleteRows(query, rows);
}

// Reads `pids` again. Those that have gone lose their rows.
Error Refresh(const std::vector<Pid>& pids, const Query& query, std::vector<Row>& rows) {
  std::vector<Row> fresh;
  if (Error error = ReadPidRows(pids, query.columns, fresh)) return error;
  if (Error error = CompleteUnlessTree(query, fresh)) return error;
  const auto stale = [&](const Row& row) { return Contains(pids, row.pid); };
  rows.erase(std::remove_if(rows.begin(), rows.end(), stale), rows.end());
  const auto added = rows.insert(rows.end(), std::make_move_iterator(fresh.begin()),
                                 std::make_move_iterator(fresh.end()));
  std::inplace_merge(rows.begin(), added, rows.end(), ByPid);
  return {};
}

using Link = std::pair<Pid, Pid>;  // child, parent

// The links whose parent is missing or younger, as when it died after the child's row was filled.
std::vector<Link> DoubtfulLinks(const std::vector<Row>& rows) {
  std::vector<Link> links;
  for (const Row& row : rows) {
    if (row.ppid == 0) continue;
    const Row* parent = FindRow(rows, row.ppid);
    if (!parent || parent->start > row.start) links.emplace_back(row.pid, row.ppid);
  }
  return links;
}

// Reads a table that misses no process. The sysctl notes the PIDs first and fills the rows
// afterwards, so if a process forks and dies in between, neither it nor its child has a row. We
// therefore list the PIDs again, until a list has none without a row. Each list comes after the
// sessions have been read, because a parent that died before its session was read leaves only its
// child to show that session.
Error ReadClosed(Pid pgid, const Query& query, Table& table) {
  if (Error error = ReadGroupRows(pgid, query.columns, table.rows)) return error;
  if (Error error = CompleteUnlessTree(query, table.rows)) return error;
  std::vector<Link> checked;
  for (int round = 0; round < kMaxRounds; ++round) {
    std::vector<Pid> pids;
    if (Error error = ListPids(pgid, pids)) return error;
    const auto known = [&](Pid pid) { return FindRow(table.rows, pid) != nullptr; };
    pids.erase(std::remove_if(pids.begin(), pids.end(), known), pids.end());

    if (pgid == kEveryGroup) {
      // A doubtful link that is unchanged after a second read is real. A debugger becomes the
      // parent of an older process by attaching, and start times follow a clock that can be set
      // back.
      std::vector<Link> links = DoubtfulLinks(table.rows);
      for (const Link& link : links) {
        if (!std::binary_search(checked.begin(), checked.end(), link)) pids.push_back(link.first);
      }
      checked = std::move(links);
      std::sort(pids.begin(), pids.end());
    }

    if (pids.empty()) return {};
    if (Error error = Refresh(pids, query, table.rows)) return error;
  }
  table.settled = false;
  return {};
}

Error ReadGroup(Pid pgid, const Query& query, Table& table) {
  if (Error error = ReadClosed(pgid, query, table)) return error;
  // The leader may have moved to another group.
  return FindRow(table.rows, pgid) ? Error{} : Refresh({pgid}, query, table.rows);
}

// Drops the rows outside the trees. The kernel cannot select a tree, but this saves the further
// calls for every other process.
void KeepTrees(const std::vector<Pid>& roots, std::vector<Row>& rows) {
  std::vector<std::pair<Pid, size_t>> by_parent;
  std::vector<size_t> members;
  for (size_t i = 0; i < rows.size(); ++i) {
    // A root is not entered as anyone's child, so a cycle of parent links cannot make the walk
    // loop.
    if (Contains(roots, rows[i].pid)) {
      members.push_back(i);
    } else {
      by_parent.emplace_back(rows[i].ppid, i);
    }
  }
  std::sort(by_parent.begin(), by_parent.end());
  for (size_t next = 0; next < members.size(); ++next) {
    const Pid parent = rows[members[next]].pid;
    auto child = std::lower_bound(by_parent.begin(), by_parent.end(), std::pair{parent, size_t{0}});
    for (; child != by_parent.end() && child->first == parent; ++child) {
      members.push_back(child->second);
    }
  }

  std::sort(members.begin(), members.end());
  std::vector<Row> kept;
  kept.reserve(members.size());
  for (const size_t i : members) kept.push_back(std::move(rows[i]));
  rows = std::move(kept);
}

}  // namespace

Error ReadTable(const Query& query, Table& table) {
  table = {};
  if (query.scope == Scope::kPids) return Refresh(query.pids, query, table.rows);
  if (query.scope == Scope::kGroup) {
    if (query.pids.empty() || query.pids[0] <= 0) return {EINVAL, "sysctl"};
    return ReadGroup(query.pids[0], query, table);
  }
  if (Error error = ReadClosed(kEveryGroup, query, table)) return error;
  if (query.scope == Scope::kAll) return {};
  KeepTrees(query.pids, table.rows);
  return CompleteRows(query, table.rows);
}

bool ReadPidClock(PidClock& /*clock*/) { return false; }

}  // namespace proctable
