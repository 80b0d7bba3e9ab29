// The kernel gives an orphan to the main thread of its new parent, and a child to the thread that
// forked it. __WNOTHREAD keeps a wait to the calling thread's own, which leaves out every Worker's.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "backend.h"
#include "linux/row.h"

namespace proctable {
namespace {

// `found` is 0 if no such child has exited.
Error Wait(idtype_t kind, Pid pid, int flags, Pid& found) {
  siginfo_t info{};
  const int result = waitid(kind, pid, &info, WEXITED | WNOHANG | __WNOTHREAD | flags);
  found = info.si_pid;
  return result == 0 || errno == ECHILD ? Error{} : Error{errno, "waitid"};
}

class LinuxAdoption final : public Adoption {
 public:
  bool IsMainThread() const override { return syscall(SYS_gettid) == getpid(); }

  bool IsSubreaper() const override {
    int is_subreaper = 0;
    return prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper, 0, 0, 0) == 0 && is_subreaper;
  }

  Error SetSubreaper(bool on) override {
    if (prctl(PR_SET_CHILD_SUBREAPER, on ? 1 : 0, 0, 0, 0) == 0) return {};
    if (errno == EINVAL) return {ENOTSUP, "prctl", "this kernel has no subreapers"};
    return {errno, "prctl"};
  }

  Error ListZombies(std::vector<Pid>& zombies) override {
    // With WNOWAIT, waitid() reports the same child every time. So this call tells only whether
    // there is any zombie, and each PID then has to be asked about.
    Pid found = 0;
    if (Error error = Wait(P_ALL, 0, WNOWAIT, found); error || found == 0) return error;
    Procfs proc;
    std::vector<Pid> pids;
    if (Error error = proc.Open()) return error;
    if (Error error = ListPids(proc.fd(), pids)) return error;
    for (const Pid pid : pids) {
      if (Error error = Wait(P_PID, pid, WNOWAIT, found)) return error;
      if (found == pid) zombies.push_back(pid);
    }
    return {};
  }

  Error Reap(Pid pid) override {
    Pid found = 0;
    return pid > 0 ? Wait(P_PID, pid, 0, found) : Error{EINVAL, "waitid"};
  }

  bool ListChildrenEver(std::vector<Pid>& children) override {
    Procfs proc;
    std::string text;
    rusage reaped;
    // `children` lacks those that have been reaped. Every process has page faults, and reaping adds
    // them to RUSAGE_CHILDREN, so a count of zero proves that none has been reaped.
    return !proc.Open() && !ReadFile(proc.fd(), "thread-self/children", text) &&
           ParseChildren(text, children) && getrusage(RUSAGE_CHILDREN, &reaped) == 0 &&
           reaped.ru_minflt == 0;
  }

  Error ListBusyThreads(std::vector<BusyThread>& threads) override {
    Procfs proc;
    std::vector<Pid> ids;
    const Pid self = getpid();
    if (Error error = proc.Open()) return error;
    if (Error error = ListThreads(proc.fd(), self, ids)) return error;
    std::string text;
    for (const Pid id : ids) {
      if (id == self) continue;
      const Error error = ReadFile(proc.fd(), PidPath(self, id, "stat").c_str(), text);
      if (error.code == ENOENT || error.code == ESRCH) continue;  // it has ended
      if (error) return error;
      Stat stat;
      if (!ParseStat(text, stat)) return {EPROTO, "read"};
      if (stat.state == 'S' || stat.state == 'Z' || stat.state == 'X') continue;
      threads.push_back({id, static_cast<double>(stat.cpu_ticks) / TicksPerMs()});
    }
    return {};
  }
};

}  // namespace

Adoption* GetAdoption() {
  static LinuxAdoption adoption;
  return &adoption;
}

}  // namespace proctable
