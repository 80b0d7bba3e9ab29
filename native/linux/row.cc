#include "linux/row.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>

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
    if (!ParseStat({text_, static_cast<size_t>(size)}, stat_)) return {EPROTO, "read"};
    // While it is being reaped, a process has no parent, group or threads to show.
    return stat_.state == 'X' || stat_.threads == 0 ? kGone : Error{};
  }

  Error Read(int dir, const char* path) {
    Fd file;
    if (Error error = OpenAt(dir, path, 0, file)) return error;
    return Read(file.get());
  }

  const Stat* operator->() const { return &stat_; }

 private:
  char text_[1280];  // 52 fields of at most 21 bytes, and a name of 64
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

// `stat` speaks for the main thread, which may have exited or stopped while another runs on. Gives
// the row the state of a thread that has not, and names one that still has the address space.
Error ConsultThreads(const Procfs& proc, Row& row, Pid& live_thread) {
  std::vector<Pid> threads;
  if (Error error = ListThreads(proc.fd(), row.pid, threads)) return error;
  const bool main_exited = row.state == State::kZombie;
  if (main_exited) row.state = State::kRunning;  // at the least, the others are busy exiting
  for (const Pid thread : threads) {
    StatFile stat;
    const Error error = stat.Read(proc.fd(), PidPath(row.pid, thread, "stat").c_str());
    if (IsShortage(error)) return error;
    if (error || stat->state == 'Z') continue;
    row.state = ToState(stat->state);
    if (main_exited) {
      row.rss_bytes = ToBytes(stat->rss_pages);
      live_thread = thread;
    }
    if (row.state != State::kStopped) break;
  }
  return {};
}

// The kernel marks the path of a deleted file with a suffix, which a real name may have too.
Error ReadPath(int dir, const char* link, std::string& path) {
  constexpr std::string_view kDeleted = " (deleted)";
  if (Error error = ReadLink(dir, link, path)) return error;
  if (path.size() <= kDeleted.size()) return {};
  const size_t length = path.size() - kDeleted.size();
  if (path.compare(length, path.npos, kDeleted) != 0) return {};
  // Its link count would not tell: a deleted file may have another name.
  struct stat linked;
  struct stat named;
  const bool is_real_name = fstatat(dir, link, &linked, 0) == 0 &&
                            stat(path.c_str(), &named) == 0 && linked.st_dev == named.st_dev &&
                            linked.st_ino == named.st_ino;
  if (!is_real_name) path.resize(length);
  return {};
}

// Only a shortage is an error here: a column that the kernel withholds stays empty.
Error ReadDetails(int dir, uint32_t columns, Row& row) {
  struct stat owner;
  // Unlike the files in it, the directory belongs to the effective user even after a setuid.
  if ((columns & kUid) && fstat(dir, &owner) == 0) row.uid = owner.st_uid;
  if (columns & kArgv) {
    const Error error = ReadFile(dir, "cmdline", row.argv);
    if (IsShortage(error)) return error;
    if (error) row.argv.clear();
    // A process that rewrote its title may have left the last argument open.
    if (!row.argv.empty() && row.argv.back() != '\0') row.argv.push_back('\0');
  }
  if (columns & kExe) {
    if (Error error = ReadPath(dir, "exe", row.exe); IsShortage(error)) return error;
  }
  if (columns & kCwd) {
    if (Error error = ReadPath(dir, "cwd", row.cwd); IsShortage(error)) return error;
  }
  return {};
}

// An open directory stays with its process, and `stat` is read last. If that succeeds, the process
// was there throughout.
Error ReadDirectory(int parent, const PidPath& path, uint32_t columns, Row& row, StatFile& stat) {
  Fd dir;
  if (Error error = OpenAt(parent, path.c_str(), O_DIRECTORY, dir)) return error;
  if (Error error = ReadDetails(dir.get(), columns, row)) return error;
  return stat.Read(dir.get(), "stat");
}

// The arguments and paths of a process whose main thread has exited are with its other threads.
Error ReadDetailsOfThread(const Procfs& proc, Pid thread, uint32_t columns, Row& row) {
  Row details;
  StatFile stat;
  Error error = ReadDirectory(proc.fd(), PidPath(row.pid, thread, ""), columns, details, stat);
  if (!error) error = stat.Read(proc.fd(), PidPath(row.pid, "stat").c_str());
  if (error || stat->start != row.start) return IsShortage(error) ? error : Error{};
  row.argv = std::move(details.argv);
  row.exe = std::move(details.exe);
  row.cwd = std::move(details.cwd);
  return {};
}

Error ReadOnce(const Procfs& proc, Pid pid, uint32_t columns, Row& row, int held_stat) {
  StatFile stat;
  const bool detailed = columns & kColumnsBeyondStat;
  if (Error error = detailed         ? ReadDirectory(proc.fd(), PidPath(pid), columns, row, stat)
                    : held_stat >= 0 ? stat.Read(held_stat)
                                     : stat.Read(proc.fd(), PidPath(pid, "stat").c_str())) {
    return error;
  }
  // /proc opens thread ids too. A thread has no signal to send its parent at exit.
  if (stat->exit_signal != SIGCHLD && stat->threads > 1 && !IsProcess(pid)) return kGone;

  row.pid = pid;
  row.ppid = stat->ppid;
  row.pgid = stat->pgid;
  row.sid = stat->sid;
  row.start = stat->start;
  row.state = ToState(stat->state);
  row.name = stat->name;
  row.threads = stat->threads;
  row.tpgid = stat->tpgid > 0 ? stat->tpgid : kUnknown;
  row.cpu_time_ms = static_cast<double>(stat->cpu_ticks) / TicksPerMs();
  row.rss_bytes = ToBytes(stat->rss_pages);

  if (row.threads == 1 || (row.state != State::kZombie && row.state != State::kStopped)) return {};
  Pid live_thread = 0;
  if (Error error = ConsultThreads(proc, row, live_thread)) return error;
  return detailed && live_thread ? ReadDetailsOfThread(proc, live_thread, columns, row) : Error{};
}

}  // namespace

Error ReadRow(const Procfs& proc, Pid pid, uint32_t columns, Row& row, int held_stat) {
  for (int attempt = 1;; attempt++) {
    const Error error = ReadOnce(proc, pid, columns, row, attempt == 1 ? held_stat : -1);
    if (!error || IsShortage(error)) return error;
    if (!IsProcess(pid)) return kGone;
    // It exists, so it is hidden, or was just born, or is in an exec that swaps its main thread, or
    // is being reaped. Only the first and the last outlast another try.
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

double TicksPerMs() {
  static const double ticks_per_ms = static_cast<double>(sysconf(_SC_CLK_TCK)) / 1000;
  return ticks_per_ms;
}

}  // namespace proctable
