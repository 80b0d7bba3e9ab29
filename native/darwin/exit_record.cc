// macOS tells how a process ended in its exit event, to whoever may signal it, and in its row while
// it is a zombie, to anyone.
#include <fcntl.h>

#include <optional>
#include <utility>

#include "backend.h"
#include "darwin/xnu.h"
#include "posix/fd.h"
#include "posix/wait_status.h"

namespace proctable {
namespace {

static_assert(offsetof(kinfo_proc, kp_proc.p_xstat) == 280);
static_assert(offsetof(proc_bsdinfo, pbi_xstatus) == 8);

// Leaves `queue` empty if it fails. Nothing else tells the status once the process has been reaped,
// so the descriptor is kept however few are left.
Error SubscribeToExit(Pid pid, Fd& queue) {
  queue = Fd(kqueue());
  if (!queue) return {errno, "kqueue"};
  fcntl(queue.get(), F_SETFD, FD_CLOEXEC);
  struct kevent change;
  EV_SET(&change, static_cast<uintptr_t>(pid), EVFILT_PROC, EV_ADD | EV_ONESHOT,
         NOTE_EXIT | NOTE_EXITSTATUS, 0, nullptr);
  if (RetryOnEintr([&] { return kevent(queue.get(), &change, 1, nullptr, 0, nullptr); }) >= 0) {
    return {};
  }
  queue.Close();
  return {errno, "kevent"};
}

// ESRCH unless `pid` is still the process that started at `start`, alive or not.
Error ReadKinfo(Pid pid, uint64_t start, kinfo_proc& info) {
  int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PID, pid};
  size_t size = sizeof info;
  if (sysctl(name, 4, &info, &size, nullptr, 0) != 0) return {errno, "sysctl"};
  const auto& time = info.kp_proc.p_starttime;
  if (size != sizeof info || Microseconds(time.tv_sec, time.tv_usec) != start) {
    return {ESRCH, "sysctl"};
  }
  return {};
}

// The kernel keeps more than 8 bits of an exit code, and kinfo_proc clamps the status to 16 bits.
// After exit(256) or exit(-1) it therefore shows 0xffff, which is no valid status. proc_pidinfo()
// gives the whole value, but only for our own user's processes.
int StatusOfZombie(Pid pid, uint64_t start, const kinfo_proc& row) {
  BsdAndUniqueInfo info;
  const bool is_told = !ReadPidInfo(pid, kBsdAndUniqueInfoFlavor, info, true) &&
                       Microseconds(info.bsd.pbi_start_tvsec, info.bsd.pbi_start_tvusec) == start;
  return is_told ? static_cast<int>(info.bsd.pbi_xstatus & 0xffff) : row.kp_proc.p_xstat;
}

class DarwinExitRecord final : public ExitRecord {
 public:
  DarwinExitRecord(Pid pid, uint64_t start, Fd queue)
      : pid_(pid), start_(start), queue_(std::move(queue)) {}

  // The row is read before the event. The kernel sends the event before the process becomes a
  // zombie, so if the row shows a zombie or nothing, the event is there to be taken.
  Error Read(ExitStatus& status) override {
    kinfo_proc info;
    const Error error = ReadKinfo(pid_, start_, info);
    TakeEvent();
    if (!wait_status_ && !error && info.kp_proc.p_stat == SZOMB) {
      wait_status_ = StatusOfZombie(pid_, start_, info);
    }
    status = wait_status_ ? FromWaitStatus(*wait_status_)
                          : ExitStatus{error ? ExitStatus::kWithheld : ExitStatus::kPending};
    return !wait_status_ && IsShortage(error) ? error : Error{};
  }

 private:
  void TakeEvent() {
    constexpr timespec kNoWait{};
    struct kevent event;
    if (queue_ && kevent(queue_.get(), nullptr, 0, &event, 1, &kNoWait) == 1 &&
        (event.fflags & NOTE_EXITSTATUS)) {
      wait_status_ = static_cast<int>(event.data & 0xffff);
    }
  }

  const Pid pid_;
  const uint64_t start_;
  const Fd queue_;
  std::optional<int> wait_status_;
};

}  // namespace

Error OpenExitRecord(Pid pid, uint64_t start, std::unique_ptr<ExitRecord>& record) {
  // The kernel attaches to whichever process has the PID, so check its identity afterwards.
  Fd queue;
  if (Error error = SubscribeToExit(pid, queue); IsShortage(error)) return error;
  kinfo_proc info;
  if (Error error = ReadKinfo(pid, start, info)) return error;
  record = std::make_unique<DarwinExitRecord>(pid, start, std::move(queue));
  return {};
}

}  // namespace proctable
