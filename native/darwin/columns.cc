#include "darwin/columns.h"

#include <unistd.h>

#include <cstring>
#include <memory>
#include <utility>

#include "darwin/descriptors.h"
#include "darwin/kinfo.h"
#include "darwin/parse.h"
#include "darwin/xnu.h"
#include "environment.h"

namespace proctable {
namespace {

constexpr uint32_t kOwnTimeColumns = kCpuTime | kSystemTime;
constexpr uint32_t kTimeColumns = kOwnTimeColumns | kChildCpuTime;

// The columns that share a call.
constexpr uint32_t kTaskColumns = kState | kThreads | kOwnTimeColumns | kRss | kVirtual;
constexpr uint32_t kUsageColumns = kChildCpuTime | kFootprint | kReadBytes | kWrittenBytes;
constexpr uint32_t kStackColumns = kArgv | kEnv;
constexpr uint32_t kPathColumns = kExe | kProgram;
constexpr uint32_t kVersionColumns = kMark | kVersion;
constexpr uint32_t kCalledColumns = kTaskColumns | kUsageColumns | kStackColumns | kPathColumns |
                                    kVersionColumns | kDescriptors | kCwd;

constexpr int kMaxAttempts = 3;

// Zero when withheld.
template <typename Number>
Number ReadSetting(const char* name) {
  Number value = 0;
  size_t size = sizeof value;
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : 0;
}

// The unit of CPU times, or zero. mach_timebase_info() will not do: under Rosetta it gives an Intel
// Mac's unit, while the kernel still counts in the hardware's. Sandboxes commonly allow only the
// older name, which gives 32 bits.
double ReadTicksPerMs() {
  const auto hertz = ReadSetting<uint64_t>("hw.tbfrequency");
  return (hertz != 0 ? hertz : ReadSetting<uint32_t>("hw.tbfrequency_compat")) / 1e3;
}

// A call that fails leaves its columns unknown. All but the session, the executable and the
// versions are refused for another user's process.
class ColumnReader {
 public:
  explicit ColumnReader(const Query& query) : columns_(query.columns), variables_(query.env) {
    if (columns_ & kTimeColumns) ticks_per_ms_ = ReadTicksPerMs();
    if (columns_ & kStackColumns) {
      args_capacity_ = ReadSetting<uint32_t>("kern.argmax");
      args_.reset(new char[args_capacity_]);  // not zeroed: most of its pages are never touched
    }
  }

  bool HasCallsFor(const Row& row) const {
    constexpr uint32_t kZombiesColumns = kUsageColumns | kOwnTimeColumns | kVersionColumns;
    if (row.state == State::kZombie) return columns_ & kZombiesColumns;
    return row.sid == kUnknown || (columns_ & kCalledColumns);
  }

  void Read(Row& row) {
    if (columns_ & kVersionColumns) ReadVersions(row);
    // Apart from its versions, a zombie tells only the resources that it used.
    if (row.state == State::kZombie) {
      if (columns_ & (kUsageColumns | kOwnTimeColumns)) ReadUsage(row);
      return;
    }
    if (row.sid == kUnknown) {
      const pid_t sid = getsid(row.pid);
      if (sid > 0) row.sid = sid;
    }
    if (columns_ & kTaskColumns) ReadTask(row);
    if (columns_ & kUsageColumns) ReadUsage(row);
    if (columns_ & kDescriptors) CountDescriptors(row);
    if (columns_ & kStackColumns) ReadStack(row);
    if (columns_ & kPathColumns) ReadPath(row);
    if (columns_ & kCwd) ReadCwd(row);
  }

 private:
  double ToMs(uint64_t ticks) const { return ticks_per_ms_ > 0 ? ticks / ticks_per_ms_ : kUnknown; }

  void SetOwnTimes(uint64_t user_ticks, uint64_t system_ticks, Row& row) const {
    if (columns_ & kCpuTime) row.cpu_time_ms = ToMs(user_ticks + system_ticks);
    if (columns_ & kSystemTime) row.system_time_ms = ToMs(system_ticks);
  }

  void ReadTask(Row& row) const {
    proc_taskinfo task;
    if (ReadPidInfo(row.pid, PROC_PIDTASKINFO, task)) return;
    if ((columns_ & kState) && row.state == State::kWithheld) {
      row.state = task.pti_numrunning > 0 ? State::kRunning : State::kSleeping;
    }
    if (columns_ & kThreads) row.threads = task.pti_threadnum;
    if (columns_ & kRss) row.rss_bytes = static_cast<double>(task.pti_resident_size);
    if (columns_ & kVirtual) row.virtual_bytes = static_cast<double>(task.pti_virtual_size);
    SetOwnTimes(task.pti_total_user, task.pti_total_system, row);
  }

  void ReadUsage(Row& row) const {
    rusage_info_v2 usage;
    // The parameter's type has one star too many: the kernel writes to this very address.
    if (proc_pid_rusage(row.pid, RUSAGE_INFO_V2, reinterpret_cast<rusage_info_t*>(&usage)) != 0) {
      return;
    }
    SetOwnTimes(usage.ri_user_time, usage.ri_system_time, row);
    row.child_cpu_time_ms = ToMs(usage.ri_child_user_time + usage.ri_child_system_time);
    row.footprint_bytes = static_cast<double>(usage.ri_phys_footprint);
    row.read_bytes = static_cast<double>(usage.ri_diskio_bytesread);
    row.written_bytes = static_cast<double>(usage.ri_diskio_byteswritten);
  }

  void CountDescriptors(Row& row) {
    if (ListDescriptors(row.pid, descriptors_)) return;
    row.descriptors = static_cast<double>(descriptors_.size());
  }

  void ReadStack(Row& row) {
    int name[] = {CTL_KERN, KERN_PROCARGS2, row.pid};
    size_t size = args_capacity_;
    if (sysctl(name, 3, args_.get(), &size, nullptr, 0) != 0) return;
    // What does not fit is cut from the front, without an error. A larger buffer is refused.
    if (size >= args_capacity_) return;
    const ProcArgs args = ParseProcArgs({args_.get(), size});
    if (columns_ & kArgv) row.argv = args.argv;
    if ((columns_ & kEnv) && !args.environment.empty()) {
      row.env = SelectVariables(args.environment, variables_);
    }
  }

  void ReadPath(Row& row) const {
    char buffer[PROC_PIDPATHINFO_MAXSIZE];
    const int length = proc_pidpath(row.pid, buffer, sizeof buffer);
    if (length <= 0) return;
    const std::string_view path(buffer, length);
    if (columns_ & kExe) row.exe = path;
    if (columns_ & kProgram) row.program = path.substr(path.rfind('/') + 1);
  }

  static void ReadVersions(Row& row) {
    UniqueInfo info;
    if (ReadPidInfo(row.pid, kUniqueInfoFlavor, info, true)) return;
    row.version = static_cast<uint32_t>(info.id_version);
    const auto parents = static_cast<uint32_t>(info.original_parent_id_version);
    if (parents != 0) row.mark = parents;
  }

  static void ReadCwd(Row& row) {
    proc_vnodepathinfo paths;
    if (ReadPidInfo(row.pid, PROC_PIDVNODEPATHINFO, paths)) return;
    const auto& path = paths.pvi_cdir.vip_path;
    row.cwd.assign(path, strnlen(path, sizeof path));
  }

  const uint32_t columns_;
  const std::vector<std::string>& variables_;
  std::vector<proc_fdinfo> descriptors_;
  double ticks_per_ms_ = 0;
  size_t args_capacity_ = 0;
  std::unique_ptr<char[]> args_;
};

}  // namespace

Error CompleteRows(const Query& query, std::vector<Row>& rows) {
  ColumnReader reader(query);
  std::vector<Row*> pending;
  for (Row& row : rows) {
    if (reader.HasCallsFor(row)) pending.push_back(&row);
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
      // The process has gone, so the draft may describe another. Keep the row without those
      // columns: it may be the only link to a child that was born after the table was read.
      if (!witness || witness->start != row.start) continue;
      if (witness->pgid == row.pgid) {
        row = std::move(drafts[i]);
      } else {
        // The process changed its group meanwhile, so the session that we read may be the old
        // group's or the new one's. Read it again.
        row.pgid = witness->pgid;
        moved.push_back(&row);
      }
    }
    pending = std::move(moved);
  }
  return {};
}

}  // namespace proctable
