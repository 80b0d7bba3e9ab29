#include "linux/row.h"

#include <fcntl.h>

#include <algorithm>
#include <csignal>

#include "environment.h"
#include "linux/details.h"
#include "linux/mark.h"
#include "linux/pidfd.h"

namespace proctable {
namespace {

constexpr Error kGone{ESRCH, "read"};
constexpr Error kUnreadable{EPERM, "read"};
constexpr int kAttempts = 3;

// One read of a `stat` file, which the kernel formats from one process.
class StatFile {
 public:
  Error Read(int fd) {
    const ssize_t size = RetryOnEintr([&] { return pread(fd, text_, sizeof text_, 0); });
    if (size < 0) return {errno, "read"};
    size_ = size;
    if (!ParseStat(text(), stat_)) return {EPROTO, "read"};
    // While it is being reaped, a process has no parent, group or threads to show.
    return stat_.state == 'X' || stat_.threads == 0 ? kGone : Error{};
  }

  Error Read(int dir, const char* path) {
    Fd file;
    if (Error error = OpenAt(dir, path, 0, file)) return error;
    return Read(file.get());
  }

  std::string_view text() const { return {text_, size_}; }
  const Stat* operator->() const { return &stat_; }

 private:
  char text_[1280];  // 52 fields of at most 21 bytes, and a name of 64
  size_t size_ = 0;
  Stat stat_;
};

State ToState(char letter) {
  switch (letter) {
    case 'R':
      return State::kRunning;
    case 'D':
      return State::kWaiting;
    case 'T':
    case 't':
      return State::kStopped;
    case 'Z':
      return State::kZombie;
    default:
      return State::kSleeping;
  }
}

double ToBytes(uint64_t pages) {
  static const double page_size = static_cast<double>(sysconf(_SC_PAGESIZE));
  return static_cast<double>(pages) * page_size;
}

double ToMs(uint64_t ticks) { return static_cast<double>(ticks) / TicksPerMs(); }

void SetMemory(const StatFile& stat, Row& row) {
  row.rss_bytes = ToBytes(stat->rss_pages);
  row.virtual_bytes = static_cast<double>(stat->virtual_bytes);
}

// Whether `zombies`, threads that were each seen dead, are all that the process has. One of them
// may have started another thread after we listed them and before it died. So read the count of
// threads now, and then check that all of `zombies` are still there to make up that count.
Error AreTheOnlyThreads(const Procfs& proc, Pid pid, const std::vector<Pid>& zombies, bool& only) {
  StatFile stat;
  Error error = stat.Read(proc.fd(), PidPath(pid, "stat").c_str());
  only = !error && static_cast<size_t>(stat->threads) == zombies.size();
  for (size_t i = 0; only && i < zombies.size(); i++) {
    error = stat.Read(proc.fd(), PidPath(pid, zombies[i], "stat").c_str());
    only = !error && stat->state == 'Z';
  }
  return IsShortage(error) ? error : Error{};
}

// A process's `stat` has the state of its main thread, which may have exited or stopped while
// another thread runs on. This gives the row the state of such a thread. If the main thread has
// exited, `live_thread` is set to one through which the address space can still be read.
Error ConsultThreads(const Procfs& proc, Row& row, Pid& live_thread) {
  std::vector<Pid> threads;
  std::vector<Pid> zombies;
  if (Error error = ListThreads(proc.fd(), row.pid, threads)) return error;
  const bool main_exited = row.state == State::kZombie;
  for (const Pid thread : threads) {
    StatFile stat;
    const Error error = stat.Read(proc.fd(), PidPath(row.pid, thread, "stat").c_str());
    if (IsShortage(error)) return error;
    if (!error && stat->state == 'Z') zombies.push_back(thread);
    if (error || stat->state == 'Z') continue;
    row.state = ToState(stat->state);
    if (main_exited) {
      SetMemory(stat, row);
      live_thread = thread;
    }
    if (row.state != State::kStopped) break;
  }
  if (!main_exited || live_thread) return {};

  // Dead threads stay for as long as a debugger does not collect them.
  bool is_dead = false;
  if (Error error = AreTheOnlyThreads(proc, row.pid, zombies, is_dead)) return error;
  if (!is_dead) row.state = State::kRunning;  // at the least, the others are busy exiting
  return {};
}

// Once the main thread has exited, a process's arguments, paths and memory show only in the /proc
// directories of its other threads.
Error ReadDetailsOfThread(const Procfs& proc, Pid thread, const Query& query, Row& row) {
  Row detailed = row;
  Fd dir;
  StatFile stat;
  Error error = OpenAt(proc.fd(), PidPath(row.pid, thread, "").c_str(), O_DIRECTORY, dir);
  if (!error) {
    error = ReadDetails(dir.get(), query.columns & kColumnsOfLiveThread, query.env, detailed);
  }
  if (!error) error = stat.Read(proc.fd(), PidPath(row.pid, "stat").c_str());
  if (!error && stat->start == row.start) row = std::move(detailed);
  return IsShortage(error) ? error : Error{};
}

// Until it calls exec, a child of vfork() or posix_spawn() lives in its parent's memory, and /proc
// credits both with all of it. kcmp() would tell, but containers refuse that call. So we go by two
// signs: parent and child have the same sizes, and a thread of the parent is in state D or R, as it
// is while it waits in vfork().
bool BorrowsMemory(const Procfs& proc, int dir) {
  StatFile child;
  StatFile parent;
  std::vector<Pid> threads;
  if (child.Read(dir, "stat") || !child->is_fork ||
      parent.Read(proc.fd(), PidPath(child->ppid, "stat").c_str()) ||
      parent->virtual_bytes != child->virtual_bytes || parent->rss_pages != child->rss_pages ||
      ListThreads(proc.fd(), child->ppid, threads)) {
    return false;
  }
  return std::any_of(threads.begin(), threads.end(), [&](Pid thread) {
    return !parent.Read(proc.fd(), PidPath(child->ppid, thread, "stat").c_str()) &&
           (parent->state == 'D' || parent->state == 'R');
  });
}

// Reads all that a row needs, without mixing two processes. A file or directory in /proc stays tied
// to the process for which it was opened, and fails once that is gone. So one is opened first, and
// `stat` is read through it last. If that succeeds, the PID was not reused in between.
Error ReadFiles(const Procfs& proc, Pid pid, const Query& query, int held_stat, Row& row,
                StatFile& stat) {
  Fd file;
  if (query.columns & kColumnsBeyondStat) {
    Fd dir;
    if (Error error = OpenAt(proc.fd(), PidPath(pid).c_str(), O_DIRECTORY, dir)) return error;
    uint32_t columns = query.columns;
    if ((columns & (kFootprint | kCharge)) && BorrowsMemory(proc, dir.get())) {
      row.footprint_bytes = row.charge_bytes = 0;
      columns &= ~(kFootprint | kCharge);
    }
    if (Error error = ReadDetails(dir.get(), columns, query.env, row)) return error;
    if (Error error = OpenAt(dir.get(), "stat", 0, file)) return error;
  } else if (held_stat < 0) {
    if (Error error = OpenAt(proc.fd(), PidPath(pid, "stat").c_str(), 0, file)) return error;
  }
  if (query.columns & kCpuTime) row.cpu_time_ms = ReadCpuClockMs(pid);
  if (Error error = query.columns & kMark ? ReadMark(proc, pid, row.mark) : Error{}) return error;
  return stat.Read(file ? file.get() : held_stat);
}

Error SetColumns(const StatFile& stat, const Query& query, Row& row) {
  row.threads = stat->threads;
  row.tpgid = stat->tpgid > 0 ? stat->tpgid : kUnknown;
  row.nice = stat->nice;
  row.forked = stat->is_fork;
  if (row.cpu_time_ms == kUnknown) row.cpu_time_ms = ToMs(stat->cpu_ticks);
  // The clock was read before `stat`, which may have moved on.
  row.system_time_ms = std::min(ToMs(stat->system_ticks), row.cpu_time_ms);
  row.child_cpu_time_ms = ToMs(stat->child_ticks);
  SetMemory(stat, row);
  if (const auto heeded =
          query.columns & kHeeded ? ParseHeededSignals(stat.text()) : std::nullopt) {
    row.heeded = *heeded;
  }
  if (stat->is_kernel_thread && (query.columns & kEnv)) row.env = SelectVariables({}, query.env);
  return query.columns & kTty ? NameTerminal(stat->terminal, row.tty) : Error{};
}

Error ReadOnce(const Procfs& proc, Pid pid, const Query& query, Row& row, int held_stat) {
  StatFile stat;
  if (Error error = ReadFiles(proc, pid, query, held_stat, row, stat)) return error;
  // /proc/ID also opens for the id of a thread. A thread's exit signal is never SIGCHLD, which
  // saves most processes the system call.
  if (stat->exit_signal != SIGCHLD && stat->threads > 1 && !IsProcess(pid)) return kGone;

  row.pid = pid;
  row.ppid = stat->ppid;
  row.pgid = stat->pgid;
  row.sid = stat->sid;
  row.start = stat->start;
  row.state = ToState(stat->state);
  row.name = stat->name;
  if (Error error = SetColumns(stat, query, row)) return error;

  Pid live_thread = 0;
  if (row.threads > 1 && (row.state == State::kZombie || row.state == State::kStopped)) {
    if (Error error = ConsultThreads(proc, row, live_thread)) return error;
  }
  // A process without an address space is a kernel thread, or has exited, or is about to. Its files
  // in /proc fail or are closed to us, but the true values are zero and not unknown.
  if (row.virtual_bytes == 0 && (row.threads == 1 || row.state == State::kZombie)) {
    row.footprint_bytes = row.charge_bytes = 0;
    if (row.descriptors == kUnknown) row.descriptors = 0;
  }
  if (!live_thread || !(query.columns & kColumnsOfLiveThread)) return {};
  return ReadDetailsOfThread(proc, live_thread, query, row);
}

}  // namespace

Error ReadRow(const Procfs& proc, Pid pid, const Query& query, Row& row, int held_stat) {
  for (int attempt = 1;; attempt++) {
    const Error error = ReadOnce(proc, pid, query, row, attempt == 1 ? held_stat : -1);
    if (!error || IsShortage(error)) return error;
    if (!IsProcess(pid)) return kGone;
    // The process exists, but could not be read. If it was just being born, or was in an exec that
    // replaces its main thread, another try will succeed. If every try fails, it is being reaped
    // (ESRCH) or is hidden from us.
    if (attempt == kAttempts) return error.code == ESRCH ? kGone : kUnreadable;
    row = Row();
  }
}

Unreadable DescribeUnreadable(Pid pid) {
  Unreadable entry;
  entry.pid = pid;
  entry.pgid = getpgid(pid);
  entry.sid = getsid(pid);
  const Fd pidfd = OpenPidfd(pid);
  if (pidfd && PollExit(pidfd.get(), entry.exited)) entry.exited = false;
  return entry;
}

double ReadClockMs(clockid_t clock) {
  timespec time;
  if (clock_gettime(clock, &time) < 0) return kUnknown;
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

double ReadCpuClockMs(Pid pid) {
  // What clock_getcpuclockid() gives, without its system call to check that the process exists.
  constexpr uint32_t kSchedulerClock = 2;
  return ReadClockMs(static_cast<clockid_t>(~static_cast<uint32_t>(pid) << 3 | kSchedulerClock));
}

double TicksPerMs() {
  static const double ticks_per_ms = static_cast<double>(sysconf(_SC_CLK_TCK)) / 1000;
  return ticks_per_ms;
}

}  // namespace proctable
