// Linux tells how a process ended in two places, one after the other: in `stat` while it is a
// zombie, and from 6.15 through a pidfd once it has been reaped.
#include <sys/ioctl.h>

#include <optional>

#include "backend.h"
#include "linux/exit_parse.h"
#include "linux/pidfd.h"
#include "linux/row.h"
#include "posix/wait_status.h"

namespace proctable {
namespace {

// The first version of struct pidfd_info, which older headers lack.
struct PidfdInfo {
  uint64_t mask;
  uint64_t cgroup_id;
  uint32_t ids[11];
  int32_t wait_status;
};
static_assert(sizeof(PidfdInfo) == 64);

constexpr uint64_t kInfoExit = 1 << 3;

class LinuxExitRecord final : public ExitRecord {
 public:
  LinuxExitRecord(Pid pid, uint64_t start, Fd pidfd)
      : pid_(pid), start_(start), pidfd_(std::move(pidfd)) {}

  // In this order, so that a process that is reaped in between is seen by the second.
  Error Read(ExitStatus& status) override {
    status = {ExitStatus::kPending};
    const Error error = ReadZombie(status);
    if (status.kind != ExitStatus::kPending) return {};
    PidfdInfo info{kInfoExit, 0, {}, 0};
    const bool has_info = pidfd_ && ioctl(pidfd_.get(), _IOWR(0xff, 11, PidfdInfo), &info) == 0;
    if (has_info && (info.mask & kInfoExit)) {
      status = FromWaitStatus(info.wait_status);
      return {};
    }
    status = {has_info ? ExitStatus::kPending : ExitStatus::kWithheld};
    return IsShortage(error) ? error : Error{};
  }

 private:
  // Leaves `status` alone unless the process is a zombie that shows how it ended.
  Error ReadZombie(ExitStatus& status) const {
    Procfs proc;
    if (Error error = proc.Open()) return error;
    // To a user who may not trace the process the field reads 0, like a success. Its links are
    // under the same rule, and tell the difference: EACCES if so, and ENOENT for a zombie if not.
    std::string text;
    const bool may_trace = ReadLink(proc.fd(), PidPath(pid_, "cwd").c_str(), text).code == ENOENT;
    if (Error error = ReadFile(proc.fd(), PidPath(pid_, "stat").c_str(), text)) return error;
    Stat stat;
    if (!ParseStat(text, stat) || stat.start != start_ || stat.state != 'Z') return {};
    const std::optional<int> wait_status = ParseWaitStatus(text);
    if (wait_status && (*wait_status != 0 || may_trace)) status = FromWaitStatus(*wait_status);
    return {};
  }

  const Pid pid_;
  const uint64_t start_;
  const Fd pidfd_;
};

}  // namespace

Error OpenExitRecord(Pid pid, uint64_t start, std::unique_ptr<ExitRecord>& record) {
  Procfs proc;
  if (Error error = proc.Open()) return error;
  // The pidfd comes first, so that the start time vouches for it.
  Fd pidfd = OpenPidfd(pid);
  if (pidfd && !MayHold(pidfd.get())) pidfd.Close();
  Row row;
  if (Error error = ReadRow(proc, pid, {}, row)) return error;
  if (row.start != start) return {ESRCH, "read"};
  record = std::make_unique<LinuxExitRecord>(pid, start, std::move(pidfd));
  return {};
}

}  // namespace proctable
