#include "darwin/kinfo.h"

#include <stdlib.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "darwin/xnu.h"
#include "posix/fd.h"
#include "posix/user_names.h"

namespace proctable {
namespace {

constexpr int kMaxGrowths = 8;

// The kernel walks its whole list even to find one PID, so past a few it is cheaper to take all.
constexpr size_t kMaxSingleReads = 16;

constexpr size_t kUsualGroupSize = 64;

// Makes the rows of one read, which share the names that had to be looked up.
class RowMaker {
 public:
  explicit RowMaker(uint32_t columns) : columns_(columns) {}

  Row Make(const kinfo_proc& info) {
    const auto& proc = info.kp_proc;
    const auto& extra = info.kp_eproc;
    Row row;
    row.pid = proc.p_pid;
    row.ppid = extra.e_ppid;
    if (extra.e_pgid > 0) row.pgid = extra.e_pgid;
    row.start = Microseconds(proc.p_starttime.tv_sec, proc.p_starttime.tv_usec);
    row.name.assign(proc.p_comm, strnlen(proc.p_comm, sizeof proc.p_comm));

    // Apart from zombies and stopped processes, p_stat is SRUN whether the process is asleep or
    // not.
    if (proc.p_stat == SZOMB) {
      row.state = State::kZombie;
    } else {
      if (proc.p_stat == SSTOP) row.state = State::kStopped;
      row.exiting = proc.p_flag & P_WEXIT;
      if (extra.e_flag & EPROC_SLEADER) row.sid = row.pid;
    }

    if (columns_ & kUid) row.uid = extra.e_ucred.cr_uid;
    if (columns_ & kUser) row.user = users_.Of(extra.e_ucred.cr_uid);
    if (columns_ & kGid) row.gid = extra.e_ucred.cr_groups[0];  // the effective group comes first
    if (columns_ & kNice) row.nice = proc.p_nice;
    if (columns_ & kForked) row.forked = !(proc.p_flag & P_EXEC);
    if ((columns_ & kTty) && extra.e_tdev != kNoDevice) row.tty = TerminalName(extra.e_tdev);
    // Zero without a terminal, and past the last PID when the terminal has no foreground group.
    if ((columns_ & kTpgid) && extra.e_tpgid > 0 && extra.e_tpgid <= kMaxPid) {
      row.tpgid = extra.e_tpgid;
    }
    return row;
  }

 private:
  // Asks once for each terminal, since devname_r() searches all of /dev.
  const std::string& TerminalName(int32_t device) {
    const auto [entry, is_new] = terminals_.try_emplace(device);
    char name[256];
    if (is_new && devname_r(device, S_IFCHR, name, sizeof name)) entry->second = name;
    return entry->second;
  }

  const uint32_t columns_;
  UserNames users_;
  std::map<int32_t, std::string> terminals_;
};

// How many rows to make room for. Asking the sysctl for a size makes it visit every process,
// whereas proc_listpids() reads a counter.
size_t GuessCount(Pid pgid) {
  const int bytes = pgid == kEveryGroup ? proc_listpids(PROC_ALL_PIDS, 0, nullptr, 0) : 0;
  return bytes > 0 ? bytes / sizeof(pid_t) : kUsualGroupSize;
}

Error Fetch(int selector, Pid id, size_t count, std::vector<kinfo_proc>& infos) {
  int name[] = {CTL_KERN, KERN_PROC, selector, id};
  size_t size = 0;
  const auto call = [&](kinfo_proc* buffer, size_t capacity) {
    return RetryOnEintr([&] {
      size = capacity * sizeof(kinfo_proc);
      return sysctl(name, 4, buffer, &size, nullptr, 0);
    });
  };

  for (int growths = 0;; ++growths) {
    infos.resize(count);
    if (call(infos.data(), count) == 0) break;
    // ENOMEM does not say how much room was missing, so ask for the size. The kernel's answer
    // leaves room for only five more processes, so add a quarter.
    if (errno != ENOMEM || growths == kMaxGrowths || call(nullptr, 0) != 0) {
      return {errno, "sysctl"};
    }
    count = std::max(count, size / sizeof(kinfo_proc));
    count += count / 4;
  }
  if (size % sizeof(kinfo_proc) != 0) return {EIO, "sysctl", "kern.proc has an unknown layout"};
  // The sysctl succeeds with no rows when nothing matches. But KERN_PROC_ALL must match at least
  // us.
  if (size == 0 && selector == KERN_PROC_ALL) return {EIO, "sysctl", "kern.proc listed nothing"};
  infos.resize(size / sizeof(kinfo_proc));
  return {};
}

Error AppendRows(int selector, Pid id, size_t count, RowMaker& maker, std::vector<Row>& rows) {
  std::vector<kinfo_proc> infos;
  if (Error error = Fetch(selector, id, count, infos)) return error;
  for (const kinfo_proc& info : infos) {
    if (info.kp_proc.p_pid > 0) rows.push_back(maker.Make(info));  // 0 is the kernel
  }
  return {};
}

// False when refused, as by a sandbox.
bool ListPidsAtomically(Pid pgid, std::vector<Pid>& pids) {
  const bool all = pgid == kEveryGroup;
  // A short buffer is filled without complaint, so only one with room left holds everything.
  for (size_t count = GuessCount(pgid);; count *= 4) {
    pids.resize(count);
    errno = 0;  // a failure and an empty group both return 0
    const int bytes = proc_listpids(all ? PROC_ALL_PIDS : PROC_PGRP_ONLY, all ? 0 : pgid,
                                    pids.data(), static_cast<int>(count * sizeof(Pid)));
    if (bytes <= 0 && (all || errno != 0)) return false;
    pids.resize(bytes / sizeof(Pid));
    if (pids.size() < count) break;
  }
  pids.erase(std::remove(pids.begin(), pids.end(), 0), pids.end());
  std::sort(pids.begin(), pids.end());
  return true;
}

Error ReadOneByOne(const std::vector<Pid>& pids, uint32_t columns, std::vector<Row>& rows) {
  rows.clear();
  RowMaker maker(columns);
  for (const Pid pid : pids) {
    if (Error error = AppendRows(KERN_PROC_PID, pid, 1, maker, rows)) return error;
  }
  return {};
}

}  // namespace

Error ReadGroupRows(Pid pgid, uint32_t columns, std::vector<Row>& rows) {
  const bool all = pgid == kEveryGroup;
  rows.clear();
  RowMaker maker(columns);
  const Error error = AppendRows(all ? KERN_PROC_ALL : KERN_PROC_PGRP, all ? 0 : pgid,
                                 GuessCount(pgid), maker, rows);
  // Some sandboxes refuse kern.proc.all, and yet allow kern.proc.pid for any process.
  std::vector<Pid> pids;
  if (IsRefusal(error.code) && ListPidsAtomically(pgid, pids)) {
    return ReadOneByOne(pids, columns, rows);
  }
  std::sort(rows.begin(), rows.end(), ByPid);
  return error;
}

Error ReadPidRows(const std::vector<Pid>& pids, uint32_t columns, std::vector<Row>& rows) {
  if (pids.size() > kMaxSingleReads) {
    const Error error = ReadGroupRows(kEveryGroup, columns, rows);
    const auto unwanted = [&](const Row& row) {
      return !std::binary_search(pids.begin(), pids.end(), row.pid);
    };
    rows.erase(std::remove_if(rows.begin(), rows.end(), unwanted), rows.end());
    return error;
  }
  return ReadOneByOne(pids, columns, rows);
}

Error ListPids(Pid pgid, std::vector<Pid>& pids) {
  if (ListPidsAtomically(pgid, pids)) return {};
  // Second best: this list lacks any process that is reaped during the call.
  std::vector<Row> rows;
  if (Error error = ReadGroupRows(pgid, 0, rows)) return error;
  pids.clear();
  for (const Row& row : rows) pids.push_back(row.pid);
  return {};
}

}  // namespace proctable
