#include "keeper/orphans.h"

#ifdef __linux__

#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdlib>
#include <set>

#include "linux/mark.h"
#include "linux/pass.h"
#include "linux/pidfd.h"
#include "linux/procfs.h"
#include "linux/tree.h"

namespace proctable {

bool AdoptOrphans() { return prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0; }

bool MarkChild(Pid pid, uint64_t start) { return !WriteMark(pid, MarkOf(pid, start)); }

double MarkThatNames(const Row& row) { return static_cast<double>(MarkOf(row.pid, row.start)); }

// Tries the PIDs in the order of birth, until no more are handed out. If a parent forks and exits
// before we reach it, its child has a later PID and is visible by the time that we try that.
Error ListMarked(Pid& until, const std::function<bool(Pid, double mark)>& is_wanted,
                 std::vector<Pid>& pids) {
  constexpr int kMaxRounds = 64;
  Procfs proc;
  if (Error error = proc.Open()) return error;
  std::set<Pid> found;
  for (int round = 0; round < kMaxRounds; round++) {
    const Pid after = std::exchange(until, proc.LastPid());
    if (round > 0 && until == after) break;
    std::vector<Pid> tried;
    if (after != 0 && AreFewEnoughToTry(after, until)) {
      for (Pid pid = FirstPidToTry(after); pid <= until; pid++) tried.push_back(pid);
    } else if (Error error = ListPids(proc.fd(), tried)) {
      return error;
    }
    for (const Pid pid : tried) {
      if (after <= until && pid < FirstPidToTry(after)) continue;
      double mark = kUnknown;
      if (Error error = ReadAnyonesMark(proc, pid, mark); IsShortage(error)) return error;
      if (mark != kUnknown && is_wanted(pid, mark) && IsProcess(pid)) found.insert(pid);
    }
  }
  pids.assign(found.begin(), found.end());
  return {};
}

// Not stat(), which would enter the file's own file system, and hang if that has stalled.
uint64_t SocketAt(Pid pid, int fd) {
  const std::string path = "/proc/" + std::to_string(pid) + "/fd/" + std::to_string(fd);
  constexpr std::string_view kPrefix = "socket:[";
  std::string link;
  if (ReadLink(AT_FDCWD, path.c_str(), link) || link.rfind(kPrefix, 0) != 0) return 0;
  return strtoull(link.c_str() + kPrefix.size(), nullptr, 10);
}

Fd WatchExit(const Row& row) {
  Fd pidfd = OpenPidfd(row.pid);
  std::unique_ptr<Process> same;
  return pidfd && !OpenProcess(row.pid, row.start, same) ? std::move(pidfd) : Fd();
}

bool BearsMarkOf(const Row& row, Pid pid, uint64_t start) {
  return row.mark == static_cast<double>(MarkOf(pid, start));
}

void KillChildren() {
  Procfs proc;
  std::vector<Pid> children;
  if (proc.Open() || ReadChildren(proc, getpid(), 1, children)) return;
  // A child keeps its number until we reap it, so these reach no stranger. The youngest come last
  // in the list, and are the likeliest to be forking.
  for (auto child = children.rbegin(); child != children.rend(); ++child) {
    kill(*child, SIGKILL);
    (void)SignalGroup(*child, SIGKILL);
  }
}

bool AreChildrenDead() {
  Procfs proc;
  std::vector<Pid> children, children_after;
  if (proc.Open() || ReadChildren(proc, getpid(), 1, children)) return false;
  for (const Pid child : children) {
    Table table;
    if (ReadTable({Scope::kPids, {child}}, table) || table.rows.empty()) return false;
    if (table.rows.front().state != State::kZombie) return false;
  }
  // A child that died after the first listing has handed its own children to us. So the list must
  // not have changed.
  return !ReadChildren(proc, getpid(), 1, children_after) && children_after == children;
}

}  // namespace proctable

#else

#include <libproc.h>

namespace proctable {

bool AdoptOrphans() { return false; }

bool MarkChild(Pid /*pid*/, uint64_t /*start*/) { return false; }

double MarkThatNames(const Row& row) { return row.version; }

Error ListMarked(Pid& /*until*/, const std::function<bool(Pid, double mark)>& /*is_wanted*/,
                 std::vector<Pid>& /*pids*/) {
  return {};
}

uint64_t SocketAt(Pid pid, int fd) {
  socket_fdinfo info;
  const int size = proc_pidfdinfo(pid, fd, PROC_PIDFDSOCKETINFO, &info, sizeof info);
  return size == static_cast<int>(sizeof info) ? info.psi.soi_so : 0;
}

Fd WatchExit(const Row& /*row*/) { return {}; }

bool BearsMarkOf(const Row& /*row*/, Pid /*pid*/, uint64_t /*start*/) { return false; }

void KillChildren() {}

bool AreChildrenDead() { return false; }

}  // namespace proctable

#endif
