// Linux tells how a process ended in two places, one after the other: in `stat` while it is a
// zombie, and from 6.15 through a pidfd once it has been reaped.
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include <cstdio>
#include <optional>
#include <utility>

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

// PIDFD_GET_INFO gives ESRCH if the process is reaped in the middle of the call, and a second call
// then has the status. Linux 6.13 and 6.14 keep no status, and give ESRCH both times.
Error ReadInfo(const Fd& pidfd, PidfdInfo& info) {
  const auto ask = [&] {
    info = {kInfoExit, 0, {}, 0};
    return ioctl(pidfd.get(), _IOWR(0xff, 11, PidfdInfo), &info) == 0;
  };
  if (ask() || (errno == ESRCH && ask())) return {};
  return {errno, "ioctl"};
}

// Whether a status of 0 in a zombie's `stat` is that of the whole process. Before Linux 5.17 the
// field is the main thread's, which is 0 after pthread_exit() however the process ended later.
// There we trust it only if no other thread ever ran, which shows in the main thread having used
// all of the process's CPU time.
Error CanTrustZeroStatus(const Procfs& proc, Pid pid, bool& can_trust) {
  utsname system;
  std::pair<int, int> version;
  can_trust = uname(&system) == 0 &&
              std::sscanf(system.release, "%d.%d", &version.first, &version.second) == 2 &&
              version >= std::pair(5, 17);
  if (can_trust) return {};
  // A new zombie runs on for a moment. Read the total first, so that this cannot make it exceed the
  // main thread's time.
  const double all_ms = ReadCpuClockMs(pid);
  std::string text;
  const Error error = ReadFile(proc.fd(), PidPath(pid, "schedstat").c_str(), text);
  const auto main_ns = ParseNumber(text.substr(0, text.find(' ')));
  constexpr double kRoundingMs = 1e-4;
  can_trust = all_ms != kUnknown && main_ns && *main_ns / 1e6 > all_ms - kRoundingMs;
  return IsShortage(error) ? error : Error{};
}

class LinuxExitRecord final : public ExitRecord {
 public:
  LinuxExitRecord(Pid pid, uint64_t start, Fd pidfd)
      : pid_(pid), start_(start), pidfd_(std::move(pidfd)) {}

  // `stat` is read before the pidfd. If the process is reaped in between, the pidfd has its status.
  Error Read(ExitStatus& status) override {
    status = {ExitStatus::kPending};
    const Error error = ReadZombie(status);
    if (status.kind != ExitStatus::kPending) return {};
    PidfdInfo info;
    const bool has_info = pidfd_ && !ReadInfo(pidfd_, info);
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
    // If we may not trace the process, its status in `stat` reads 0, like a success. The same
    // permission guards its `cwd` link, which tells the cases apart: it gives EACCES if we may not,
    // and ENOENT for a zombie if we may.
    std::string text;
    const Error of_link = ReadLink(proc.fd(), PidPath(pid_, "cwd").c_str(), text);
    if (IsShortage(of_link)) return of_link;
    bool can_trust_zero = false;
    if (of_link.code == ENOENT) {
      if (Error error = CanTrustZeroStatus(proc, pid_, can_trust_zero)) return error;
    }
    if (Error error = ReadFile(proc.fd(), PidPath(pid_, "stat").c_str(), text)) return error;
    Stat stat;
    if (!ParseStat(text, stat) || stat.start != start_ || stat.state != 'Z') return {};
    const std::optional<int> wait_status = ParseWaitStatus(text);
    if (wait_status && (*wait_status != 0 || can_trust_zero)) status = FromWaitStatus(*wait_status);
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
  // Open the pidfd before reading the start time. If that still matches, the pidfd is of the right
  // process.
  errno = 0;
  Fd pidfd = OpenPidfd(pid);
  if (const Error error{errno, "pidfd_open"}; !pidfd && IsShortage(error)) return error;
  // Only a pidfd can tell the status after the process is reaped, so one that supports that is kept
  // however few descriptors are left. If too few remain for reading, ReadRow() fails below.
  PidfdInfo info;
  const Error refusal = pidfd ? ReadInfo(pidfd, info) : Error{};
  if (refusal && refusal.code != ESRCH) pidfd.Close();
  Row row;
  if (Error error = ReadRow(proc, pid, {}, row)) return error;
  if (row.start != start) return {ESRCH, "read"};
  record = std::make_unique<LinuxExitRecord>(pid, start, std::move(pidfd));
  return {};
}

}  // namespace proctable
