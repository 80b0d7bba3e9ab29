// The kernel's interface: its headers, what the SDK leaves out of them, and the layouts relied on.
#ifndef PROCTABLE_DARWIN_XNU_H_
#define PROCTABLE_DARWIN_XNU_H_

#include <libproc.h>
#include <sys/event.h>
#include <sys/proc.h>
#include <sys/proc_info.h>
#include <sys/sysctl.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>

#include "backend.h"

namespace proctable {

// The two flavours of proc_pidinfo() that tell a process's id version. The SDK omits them.
constexpr int kUniqueInfoFlavor = 17;
constexpr int kBsdAndUniqueInfoFlavor = 18;

struct UniqueInfo {
  uint8_t executable_uuid[16];
  uint64_t unique_id;
  uint64_t parent_unique_id;
  int32_t id_version;  // new at every fork, and at every exec
  // Its parent's at the fork, whoever has adopted it since. Zero before macOS 15.4.
  int32_t original_parent_id_version;
  uint8_t reserved[16];
};

struct BsdAndUniqueInfo {
  proc_bsdinfo bsd;
  UniqueInfo unique;
};

// The words of an audit token by which the kernel finds a process.
constexpr size_t kTokenPid = 5;
constexpr size_t kTokenIdVersion = 7;

constexpr Pid kMaxPid = 99999;
constexpr int32_t kNoDevice = -1;

// How a sandbox answers a call that its profile does not allow.
constexpr bool IsRefusal(int code) { return code == EPERM || code == EACCES; }

// `argument` is an address for the flavours that describe a mapping. For the flavours that describe
// the process and not its task, a nonzero `argument` makes the call find zombies too.
template <typename Info>
Error ReadPidInfo(Pid pid, int flavor, Info& info, uint64_t argument = 0) {
  errno = 0;
  const int size = proc_pidinfo(pid, flavor, argument, &info, sizeof info);
  if (size == static_cast<int>(sizeof info)) return {};
  return {size <= 0 && errno != 0 ? errno : EIO, "proc_pidinfo"};
}

template <typename Info>
Error ReadDescriptorInfo(Pid pid, int fd, int flavor, Info& info) {
  errno = 0;
  const int size = proc_pidfdinfo(pid, fd, flavor, &info, sizeof info);
  if (size == static_cast<int>(sizeof info)) return {};
  return {size <= 0 && errno != 0 ? errno : EIO, "proc_pidfdinfo"};
}

constexpr uint64_t Microseconds(uint64_t seconds, uint64_t microseconds) {
  return seconds * 1000000 + microseconds;
}

// The tests compile against an imitation of the SDK. These checks keep both to the same layout.
static_assert(sizeof(kinfo_proc) == 648);
static_assert(offsetof(kinfo_proc, kp_proc.p_starttime.tv_sec) == 0);
static_assert(offsetof(kinfo_proc, kp_proc.p_starttime.tv_usec) == 8);
static_assert(offsetof(kinfo_proc, kp_proc.p_flag) == 32);
static_assert(offsetof(kinfo_proc, kp_proc.p_stat) == 36);
static_assert(offsetof(kinfo_proc, kp_proc.p_pid) == 40);
static_assert(offsetof(kinfo_proc, kp_proc.p_nice) == 242);
static_assert(offsetof(kinfo_proc, kp_proc.p_comm) == 243);
static_assert(offsetof(kinfo_proc, kp_eproc.e_ucred.cr_uid) == 420);
static_assert(offsetof(kinfo_proc, kp_eproc.e_ucred.cr_groups) == 428);
static_assert(offsetof(kinfo_proc, kp_eproc.e_ppid) == 560);
static_assert(offsetof(kinfo_proc, kp_eproc.e_pgid) == 564);
static_assert(offsetof(kinfo_proc, kp_eproc.e_tdev) == 572);
static_assert(offsetof(kinfo_proc, kp_eproc.e_tpgid) == 576);
static_assert(offsetof(kinfo_proc, kp_eproc.e_flag) == 612);

static_assert(sizeof(proc_bsdinfo) == 136);
static_assert(offsetof(proc_bsdinfo, pbi_flags) == 0);
static_assert(offsetof(proc_bsdinfo, pbi_status) == 4);
static_assert(offsetof(proc_bsdinfo, pbi_start_tvsec) == 120);
static_assert(offsetof(proc_bsdinfo, pbi_start_tvusec) == 128);

static_assert(sizeof(UniqueInfo) == 56);
static_assert(offsetof(UniqueInfo, id_version) == 32);
static_assert(offsetof(UniqueInfo, original_parent_id_version) == 36);
static_assert(sizeof(BsdAndUniqueInfo) == 192);

static_assert(sizeof(proc_taskinfo) == 96);
static_assert(offsetof(proc_taskinfo, pti_virtual_size) == 0);
static_assert(offsetof(proc_taskinfo, pti_resident_size) == 8);
static_assert(offsetof(proc_taskinfo, pti_total_user) == 16);
static_assert(offsetof(proc_taskinfo, pti_total_system) == 24);
static_assert(offsetof(proc_taskinfo, pti_threadnum) == 84);
static_assert(offsetof(proc_taskinfo, pti_numrunning) == 88);

static_assert(sizeof(rusage_info_v2) == 160);
static_assert(offsetof(rusage_info_v2, ri_user_time) == 16);
static_assert(offsetof(rusage_info_v2, ri_system_time) == 24);
static_assert(offsetof(rusage_info_v2, ri_phys_footprint) == 72);
static_assert(offsetof(rusage_info_v2, ri_child_user_time) == 96);
static_assert(offsetof(rusage_info_v2, ri_child_system_time) == 104);
static_assert(offsetof(rusage_info_v2, ri_diskio_bytesread) == 144);
static_assert(offsetof(rusage_info_v2, ri_diskio_byteswritten) == 152);

static_assert(sizeof(proc_fdinfo) == 8);

static_assert(sizeof(proc_vnodepathinfo) == 2352);
static_assert(offsetof(proc_vnodepathinfo, pvi_cdir.vip_path) == 152);

static_assert(sizeof(audit_token_t) == 32);
static_assert(sizeof(struct kevent) == 32);

}  // namespace proctable

#endif  // PROCTABLE_DARWIN_XNU_H_
