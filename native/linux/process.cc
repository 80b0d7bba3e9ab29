#include "linux/process.h"

#include <fcntl.h>

#include <csignal>
#include <new>

#include "linux/mark.h"
#include "linux/pidfd.h"
#include "linux/procfs.h"
#include "linux/row.h"

namespace proctable {
namespace {

// Checks that `pid` is still the process that started at `start`. If it is, any handle that was
// opened for `pid` before this call is of that process.
Error Verify(const Procfs& proc, Pid pid, uint64_t start, Row& row) {
  const Error error = ReadRow(proc, pid, {}, row);
  if (error.code == EPERM) return {EACCES, "open", "its entry in /proc cannot be read"};
  if (!error && row.start != start) return {ESRCH, "read"};
  return error;
}

// A /proc/PID directory takes signals as a pidfd does, and on older kernels too.
Error SignalThroughDirectory(const Procfs& proc, Pid pid, uint64_t start, int signal) {
  Fd dir;
  Row row;
  if (OpenAt(proc.fd(), PidPath(pid).c_str(), O_DIRECTORY, dir)) return {ENOTSUP, "open"};
  const Error error = Verify(proc, pid, start, row);
  if (IsShortage(error)) return {ENOTSUP, "open"};  // it may succeed without the directory open
  return error ? error : SignalThrough(dir.get(), signal);
}

Error Kill(Pid pid, int signal) {
  if (kill(pid, signal) == 0) return {};
  return {errno == EACCES ? EPERM : errno, "kill"};  // security modules deny with EACCES
}

}  // namespace

Error LinuxProcess::Signal(int signal) {
  Error error{ENOMEM, "malloc"};
  try {
    error = VerifyAndSignal(signal);
  } catch (const std::bad_alloc&) {
    // Reported as the ENOMEM above.
  }
  // If we cannot verify the process for lack of descriptors or memory, continue it by its PID
  // rather than leave it stopped for good. It was verified when we stopped it a moment ago, and a
  // stopped process cannot exit by itself.
  if (signal == SIGCONT && stopped_ && IsShortage(error)) error = Kill(pid_, signal);
  if (!error && signal == SIGSTOP) stopped_ = true;
  if (!error && (signal == SIGCONT || signal == SIGKILL)) stopped_ = false;
  return error;
}

Error LinuxProcess::VerifyAndSignal(int signal) {
  if (pidfd_) {
    if (Error error = SignalThrough(pidfd(), signal); error.code != ENOTSUP) return error;
    bool exited = false;
    if (Error error = PollExit(pidfd(), exited)) return error;
    return exited ? Error{ESRCH, "poll"} : Kill(pid_, signal);
  }

  Procfs proc;
  if (Error error = proc.Open()) return error;
  if (Error error = SignalThroughDirectory(proc, pid_, start_, signal); error.code != ENOTSUP) {
    return error;
  }
  Row row;
  if (Error error = Verify(proc, pid_, start_, row)) return error;
  return Kill(pid_, signal);
}

Error LinuxProcess::SignalGroup(int signal) {
  return pidfd_ ? SignalGroupThrough(pidfd(), signal) : Process::SignalGroup(signal);
}

Error LinuxProcess::Mark(uint64_t mark) {
  // prlimit() takes a PID and not a handle, so first check that the process still has that PID.
  bool exited = false;
  if (Error error = HasExited(exited)) return error;
  return exited ? Error{ESRCH, "prlimit"} : WriteMark(pid_, mark);
}

Error LinuxProcess::HasExited(bool& exited) {
  if (pidfd_) {
    if (Error error = PollExit(pidfd(), exited)) return error;
    exited = exited || probe_.IsZombie();
    return {};
  }
  Procfs proc;
  if (Error error = proc.Open()) return error;
  Row row;
  const Error error = Verify(proc, pid_, start_, row);
  if (error && error.code != ESRCH) return error;
  exited = error || row.state == State::kZombie;
  return {};
}

Error OpenProcess(Pid pid, uint64_t start, std::unique_ptr<Process>& process) {
  Procfs proc;
  if (Error error = proc.Open()) return error;
  Fd pidfd = OpenPidfd(pid);
  if (pidfd && !MayHold(pidfd.get())) pidfd.Close();
  const double cpu_ms = ReadCpuClockMs(pid);
  Row row;
  if (Error error = Verify(proc, pid, start, row)) return error;
  const ZombieProbe probe(pid, start, row.state == State::kZombie ? kUnknown : cpu_ms);
  process = std::make_unique<LinuxProcess>(pid, start, std::move(pidfd), probe);
  return {};
}

Error SignalGroup(Pid pgid, int signal) {
  // To kill(), -1 means everyone and 0 our own group.
  return pgid > 1 ? Kill(-pgid, signal) : Error{EINVAL, "kill"};
}

}  // namespace proctable
