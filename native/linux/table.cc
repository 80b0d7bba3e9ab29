#include <algorithm>
#include <iterator>

#include "backend.h"
#include "linux/pass.h"
#include "linux/pidfd.h"
#include "linux/procfs.h"
#include "linux/tree.h"

namespace proctable {
namespace {

Error ReadAll(const Procfs& proc, const Query& query, Table& table) {
  if (Error error = proc.HidesProcesses(table.hidden)) return error;
  const Pid last_pid = proc.LastPid();
  std::vector<Pid> listed;
  Pass pass(proc, query, table);
  if (query.in_background) pass.SpareACore();
  if (Error error = pass.ReadListing(listed)) return error;
  if (Error error = pass.ChaseBirths(last_pid, std::move(listed))) return error;
  return pass.RepairLinks();
}

// `hidepid` does not restrict getpgid(). So the group's hidden members can be found by trying every
// PID that was handed out since the leader's.
void AddHiddenMembers(const Procfs& proc, Pid pgid, Pid last_pid, std::vector<Pid>& members) {
  const auto try_numbers = [&](Pid first, Pid last) {
    for (Pid pid = first; pid <= last; pid++) {
      if (getpgid(pid) == pgid && IsProcess(pid)) members.push_back(pid);
    }
  };
  constexpr Pid kLargestPidMax = 1 << 22;
  if (last_pid >= pgid) {
    try_numbers(pgid, last_pid);
  } else {
    const Pid pid_max = proc.PidMax();
    try_numbers(pgid, pid_max ? pid_max : kLargestPidMax);
    try_numbers(1, last_pid ? last_pid : pgid);
  }
  std::sort(members.begin(), members.end());
  members.erase(std::unique(members.begin(), members.end()), members.end());
}

Error ReadGroup(const Procfs& proc, const Query& query, Table& table) {
  const Pid pgid = query.pids.front();
  if (Error error = proc.HidesProcesses(table.hidden)) return error;
  const Pid last_pid = proc.LastPid();
  std::vector<Pid> listed;
  if (Error error = ListPids(proc.fd(), listed)) return error;
  std::vector<Pid> members;
  std::copy_if(listed.begin(), listed.end(), std::back_inserter(members), [pgid](Pid pid) {
    const Pid group = getpgid(pid);  // 40 times cheaper than the row
    return pid == pgid || group == pgid || (group < 0 && errno != ESRCH);
  });
  if (table.hidden) AddHiddenMembers(proc, pgid, last_pid, members);

  Pass pass(proc, query, table);
  if (Error error = pass.Read(members)) return error;
  return pass.ChaseBirths(last_pid, std::move(listed));
}

}  // namespace

Error ReadTable(const Query& query, Table& table) {
  Procfs proc;
  if (Error error = proc.Open()) return error;
  switch (query.scope) {
    case Scope::kPids:
      return Pass(proc, query, table).Read(query.pids);
    case Scope::kGroup:
      return ReadGroup(proc, query, table);
    case Scope::kTrees:
      if (Error error = ReadTrees(proc, query, table); error.code != ENOTSUP) return error;
      return ReadAll(proc, query, table);
    default:
      return ReadAll(proc, query, table);
  }
}

}  // namespace proctable
