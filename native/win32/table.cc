#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "backend.h"
#include "win32/columns.h"
#include "win32/list.h"
#include "win32/ntdll.h"
#include "win32/process_handle.h"

namespace proctable {
namespace {

constexpr double kYear1601Ms = -11644473600000.0;

// These are read from the list of every process.
constexpr uint32_t kListedColumns = kState | kThreads | kCpuTime | kSystemTime | kRss | kFootprint |
                                    kVirtual | kReadBytes | kWrittenBytes | kDescriptors;

// Up to this many PIDs are looked up one by one. A look-up is a few calls, whereas the list visits
// every thread on the machine.
constexpr size_t kMaxLookups = 64;

using PidSet = std::set<Pid>;

// Unlike the list, this finds a process that has exited while somebody holds a handle to it. That
// is a zombie in all but name: its PID is reserved, so its orphans can still be recognised by their
// ppid.
Error LookUp(Pid pid, Row& row) {
  ProcessHandle process;
  if (Error error = process.Open(pid)) return error;
  NtBasicInfo basic;
  if (QueryProcess(process.get(), ProcessInfo::kBasic, &basic, sizeof basic) !=
      NtStatus::kSuccess) {
    return {EIO, "NtQueryInformationProcess"};
  }
  // The native form outlives the process, and needs no search for a drive letter.
  const std::string path = process.ImagePath(PROCESS_NAME_NATIVE);
  bool exited = false;
  if (Error error = process.HasExited(exited)) return error;
  if (path.empty() && !exited) return {EIO, "QueryFullProcessImageNameW"};

  row.pid = pid;
  row.ppid = static_cast<Pid>(basic.ppid);
  row.start = process.start();
  row.name = path.substr(path.rfind('\\') + 1);
  if (exited) row.state = State::kZombie;
  return {};
}

// Looks up the query's PIDs one by one. False if the list is needed instead: for its columns, for
// so many PIDs, or for a process that will not open.
bool LookUpAll(const Query& query, Table& table) {
  if (query.pids.size() > kMaxLookups || (query.columns & kListedColumns)) return false;
  std::vector<Row> rows;
  for (Pid pid : query.pids) {
    Row row;
    const Error error = LookUp(pid, row);
    if (error && error.code != ESRCH) return false;
    if (!error) rows.push_back(std::move(row));
  }
  table.rows = std::move(rows);
  return true;
}

// Follows every ppid, even one that names a dead parent whose PID has been reused. The caller tells
// those apart by their start times.
void AddDescendants(const Table& table, PidSet& pids) {
  std::multimap<Pid, Pid> children;
  for (const Row& row : table.rows) children.emplace(row.ppid, row.pid);
  for (const Unreadable& entry : table.unreadable) children.emplace(entry.ppid, entry.pid);

  std::vector<Pid> parents(pids.begin(), pids.end());
  while (!parents.empty()) {
    const auto range = children.equal_range(parents.back());
    parents.pop_back();
    for (auto link = range.first; link != range.second; ++link) {
      if (pids.insert(link->second).second) parents.push_back(link->second);
    }
  }
}

template <typename Entry>
void KeepOnly(const PidSet& pids, std::vector<Entry>& entries) {
  const auto unwanted = [&](const Entry& entry) { return pids.count(entry.pid) == 0; };
  entries.erase(std::remove_if(entries.begin(), entries.end(), unwanted), entries.end());
}

// Cuts the list down to the query, and adds the zombies that the query names.
void Narrow(const Query& query, Table& table) {
  PidSet pids(query.pids.begin(), query.pids.end());
  if (query.scope == Scope::kTrees) AddDescendants(table, pids);
  KeepOnly(pids, table.rows);
  KeepOnly(pids, table.unreadable);

  for (const Row& row : table.rows) pids.erase(row.pid);
  for (const Unreadable& entry : table.unreadable) pids.erase(entry.pid);
  for (Pid pid : pids) {
    Row row;
    if (!LookUp(pid, row) && row.state == State::kZombie) table.rows.push_back(std::move(row));
  }
}

// The kernel does not lock its list for the whole walk, so a PID that is reused meanwhile can
// appear twice. Births join at the tail: the later entry is the live one.
void SortByPid(std::vector<Row>& rows) {
  std::stable_sort(rows.begin(), rows.end(),
                   [](const Row& a, const Row& b) { return a.pid < b.pid; });
  const auto same_pid = [](const Row& a, const Row& b) { return a.pid == b.pid; };
  rows.erase(rows.begin(), std::unique(rows.rbegin(), rows.rend(), same_pid).base());
}

// Wine lists a process that is still being created, with this filler for its creation time. A token
// made of that would change at the next read, so the process counts as a birth that is under way.
void LeaveOutUnborn(Table& table) {
  constexpr uint64_t kFiller = 0x5555555555555555;
  const auto born_end = std::remove_if(table.rows.begin(), table.rows.end(),
                                       [](const Row& row) { return row.start == kFiller; });
  if (born_end != table.rows.end()) table.settled = false;
  table.rows.erase(born_end, table.rows.end());
}

Error ReadFromList(const Query& query, Table& table) {
  if (ListWithNtdll(table)) {
    if (Error error = ListWithToolhelp(query.columns, table)) return error;
  }
  if (query.scope != Scope::kAll) Narrow(query, table);
  SortByPid(table.rows);
  return {};
}

}  // namespace

Error ReadTable(const Query& query, Table& table) {
  table = {};
  table.start_origin_ms = kYear1601Ms;
  // Windows has no process groups, so kGroup asks only for the process that it names.
  const bool only_named = query.scope == Scope::kPids || query.scope == Scope::kGroup;
  if (!only_named || !LookUpAll(query, table)) {
    if (Error error = ReadFromList(query, table)) return error;
  }
  LeaveOutUnborn(table);
  CompleteRows(query, table.rows);
  return {};
}

}  // namespace proctable
