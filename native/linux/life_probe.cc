#include "linux/life_probe.h"

#include <sys/syscall.h>

#include "linux/pidfd.h"

namespace proctable {
namespace {

// glibc tells the kernel where each thread lists its robust mutexes, and the kernel clears that
// pointer early in the thread's exit. So a thread that has one is alive. Asking needs the same
// permission as reading its `environ`.
bool HasRobustList(Pid pid) {
  void* head = nullptr;
  size_t size = 0;
  return syscall(SYS_get_robust_list, pid, &head, &size) == 0 && head;
}

}  // namespace

bool LifeProbe::IsAlive(Pid pid) {
  // Never asked again after a failure, since a security module may log each refusal.
  shows_robust_list_ = shows_robust_list_ && HasRobustList(pid);
  if (shows_robust_list_) return true;
  const Fd pidfd = OpenPidfd(pid);  // four times the cost
  bool exited = false;
  return pidfd && !PollExit(pidfd.get(), exited) && !exited;
}

}  // namespace proctable
