#include "linux/pidfd.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>

namespace proctable {
namespace {

// The same on every architecture that Node supports.
constexpr long kPidfdSendSignal = 424;
constexpr long kPidfdOpen = 434;
constexpr unsigned kSignalProcessGroup = 1u << 2;  // Linux 6.9

// Android 11 and earlier answer an unknown system call with SIGSYS.
#ifdef __ANDROID__
constexpr bool kMayTryPidfds = false;
#else
constexpr bool kMayTryPidfds = true;
#endif

// A seccomp filter may answer EPERM, which would look like "you may not signal this process". To
// tell the two apart, pass an invalid descriptor: only the real call answers EBADF.
bool CanSendSignals() { return syscall(kPidfdSendSignal, -1, 0, nullptr, 0) < 0 && errno == EBADF; }

Error Send(int handle, int signal, unsigned flags) {
  static constexpr char kCall[] = "pidfd_send_signal";
  if (!kMayTryPidfds) return {ENOTSUP, kCall};
  if (syscall(kPidfdSendSignal, handle, signal, nullptr, flags) == 0) return {};
  const int code = errno;
  if (code == ESRCH) return {ESRCH, kCall};
  // EINVAL means that this kernel lacks the flag. EBADF comes from imitations of Linux that do not
  // take a /proc/PID directory.
  if (code == EINVAL || code == EBADF || !CanSendSignals()) return {ENOTSUP, kCall};
  return {code == EACCES ? EPERM : code, kCall};  // security modules deny with EACCES
}

}  // namespace

bool IsProcess(Pid pid) { return syscall(SYS_tgkill, pid, pid, 0) == 0 || errno != ESRCH; }

// F_SETOWN gives ESRCH only if the number is in use as no kind of id. It has no other effect here,
// because the /proc directory never sends SIGIO.
bool IsUnused(const Procfs& proc, Pid id) {
  return fcntl(proc.fd(), F_SETOWN, id) < 0 && errno == ESRCH;
}

// On old kernels F_SETOWN accepts any number. gVisor gives ESRCH even while a group still has the
// number, and we recognise it by its lack of /proc/self/personality.
bool CanTellUnused(const Procfs& proc) {
  return IsUnused(proc, INT32_MAX) && faccessat(proc.fd(), "self/personality", F_OK, 0) == 0;
}

Fd OpenPidfd(Pid pid) {
  if (!kMayTryPidfds) return {};
  return Fd(static_cast<int>(syscall(kPidfdOpen, pid, 0)));  // always close-on-exec
}

Error SignalThrough(int handle, int signal) { return Send(handle, signal, 0); }

Error SignalGroupThrough(int pidfd, int signal) { return Send(pidfd, signal, kSignalProcessGroup); }

Error PollExit(int pidfd, bool& exited) {
  pollfd request{pidfd, POLLIN, 0};
  if (RetryOnEintr([&] { return poll(&request, 1, 0); }) < 0) return {errno, "poll"};
  exited = request.revents & (POLLIN | POLLHUP);
  return {};
}

int64_t DescriptorLimit() {
  rlimit limit;
  if (getrlimit(RLIMIT_NOFILE, &limit) < 0) return 0;
  return static_cast<int64_t>(std::min<rlim_t>(limit.rlim_cur, INT32_MAX));
}

bool MayHold(int fd) {
  // Descriptors are handed out lowest first, so a high one shows a full table.
  if (fd >= DescriptorLimit() * 3 / 4) return false;
  // A low descriptor may still have been the last free one, so check that a few more can be opened.
  Fd spares[4];
  for (Fd& spare : spares) {
    spare = Fd(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (!spare) return false;
  }
  return true;
}

}  // namespace proctable
