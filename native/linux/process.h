#ifndef PROCTABLE_LINUX_PROCESS_H_
#define PROCTABLE_LINUX_PROCESS_H_

#include "backend.h"
#include "linux/zombie_probe.h"
#include "posix/fd.h"

namespace proctable {

class LinuxProcess final : public Process {
 public:
  LinuxProcess(Pid pid, uint64_t start, Fd pidfd, ZombieProbe probe)
      : pid_(pid), start_(start), pidfd_(std::move(pidfd)), probe_(probe) {}

  bool IsHeld() const override { return static_cast<bool>(pidfd_); }
  Error Signal(int signal) override;
  Error SignalGroup(int signal) override;
  Error Mark(uint64_t mark) override;
  Error HasExited(bool& exited) override;

  int pidfd() const { return pidfd_.get(); }
  const ZombieProbe& probe() const { return probe_; }

 private:
  Error VerifyAndSignal(int signal);

  const Pid pid_;
  const uint64_t start_;
  const Fd pidfd_;
  ZombieProbe probe_;
  bool stopped_ = false;  // we have sent it SIGSTOP, and no SIGCONT or SIGKILL since
};

}  // namespace proctable

#endif  // PROCTABLE_LINUX_PROCESS_H_
