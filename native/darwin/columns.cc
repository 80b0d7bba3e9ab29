#include "darwin/columns.h"

#include <unistd.h>

#include <cstring>
#include <memory>
#include <utility>

#include "darwin/kinfo.h"
#include "darwin/parse.h"
#include "darwin/xnu.h"

namespace proctable {
namespace {

constexpr uint32_t kTaskColumns = kState | kThreads | kCpuTime | kRss;
constexpr uint32_t kCalledColumns = kTaskColumns | kArgv | kExe | kCwd;

constexpr int kMaxAttempts = 3;

// Zero when withheld.
template <typename Number>
Number ReadSetting(const char* name) {
  Number value = 0;
  size_t size = sizeof value;
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : 0;
}

// A call that fails leaves its columns unknown. All but the session and the executable are refused
// for another user's process.
class ColumnReader {
 public:
  explicit ColumnReader(uint32_t columns) : columns_(columns) {
    // Not mach_timebase_info(), which Rosetta makes up while the ticks stay the hardware's.
    if (columns & kCpuTime) ticks_per_ms_ = ReadSetting<uint64_t>("hw.tbfrequency") / 1e3;
    if (columns & kArgv) {
      args_capacity_ = ReadSetting<uint32_t>("kern.argmax");
      args_.reset(new char[args_capacity_]);  // not zeroed: most of its pages are never touched
    }
  }

  void Read(Row& row) {
    if (row.sid == kUnknown) {
      const pid_t sid = getsid(row.pid);
      if (sid > 0) row.sid = sid;
    }
    if (columns_ & kTaskColumns) ReadTask(row);
    if (columns_ & kArgv) ReadArgv(row);
    if (columns_ & kExe) ReadExe(row);
    if (columns_ & kCwd) ReadCwd(row);
  }

 private:
  void ReadTask(Row& row) const {
    proc_taskinfo task;
    if (ReadPidInfo(row.pid, PROC_PIDTASKINFO, task)) return;
    if ((columns_ & kState) && row.state == State::kWithheld) {
      row.state = task.pti_numrunning > 0 ? State::kRunning : State::kSleeping;
    }
    if (columns_ & kThreads) row.threads = task.pti_threadnum;
    if (columns_ & kRss) row.rss_bytes = static_cast<double>(task.pti_resident_size);
    if (ticks_per_ms_ > 0) {
      row.cpu_time_ms = (task.pti_total_user + task.pti_total_system) / ticks_per_ms_;
    }
  }

  void ReadArgv(Row& row) {
    int name[] = {CTL_KERN, KERN_PROCARGS2, row.pid};
    size_t size = args_capacity_;
    if (sysctl(name, 3, args_.get(), &size, nullptr, 0) != 0) return;
    // What does not fit is cut from the front, without an error. A larger buffer is refused.
    if (size < args_capacity_) row.argv = ParseProcArgs({args_.get(), size});
  }

  static void ReadExe(Row& row) {
    char path[PROC_PIDPATHINFO_MAXSIZE];
    const int length = proc_pidpath(row.pid, path, sizeof path);
    if (length > 0) row.exe.assign(path, length);
  }

  static void ReadCwd(Row& row) {
    proc_vnodepathinfo paths;
    if (ReadPidInfo(row.pid, PROC_PIDVNODEPATHINFO, paths)) return;
    const auto& path = paths.pvi_cdir.vip_path;
    row.cwd.assign(path, strnlen(path, sizeof path));
  }

  const uint32_t columns_;
  double ticks_per_ms_ = 0;
  size_t args_capacity_ = 0;
  std::unique_ptr<char[]> args_;
};

bool NeedsCalls(const Row& row, uint32_t columns) {
  return row.state != State::kZombie && (row.sid == kUnknown || (columns & kCalledColumns));
}

}  // namespace

Error CompleteRows(uint32_t columns, std::vector<Row>& rows) {
  ColumnReader reader(columns);
  std::vector<Row*> pending;
  for (Row& row : rows) {
    if (NeedsCalls(row, columns)) pending.push_back(&row);
  }

  for (int attempt = 0; attempt < kMaxAttempts && !pending.empty(); ++attempt) {
    std::vector<Row> drafts;
    std::vector<Pid> pids;
    drafts.reserve(pending.size());
    for (const Row* row : pending) {
      reader.Read(drafts.emplace_back(*row));
      pids.push_back(row->pid);
    }

    std::vector<Row> witnesses;
    if (Error error = ReadPidRows(pids, 0, witnesses)) return error;
    std::vector<Row*> moved;
    for (size_t i = 0; i < pending.size(); ++i) {
      Row& row = *pending[i];
      const Row* witness = FindRow(witnesses, row.pid);
      // The bare row stays, for it may be the only trace of a child born since the table closed.
      if (!witness || witness->start != row.start) continue;
      if (witness->pgid == row.pgid) {
        row = std::move(drafts[i]);
      } else {
        // The session that was read may be either group's.
        row.pgid = witness->pgid;
        moved.push_back(&row);
      }
    }
    pending = std::move(moved);
  }
  return {};
}

}  // namespace proctable
