#include "linux/procfs.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <climits>
#include <cstring>

namespace proctable {
namespace {

constexpr Error kNotMounted{ENOENT, "open", "procfs is not mounted on /proc"};
constexpr Error kForeign{EXDEV, "readlink",
                         "/proc belongs to another PID namespace, so its numbers name other "
                         "processes; mount this namespace's own procfs there"};

// getdents64's record, which glibc before 2.30 does not declare for direct use.
struct DirectoryEntry {
  uint64_t inode;
  int64_t next;
  uint16_t size;
  uint8_t type;
  char name[1];
};

bool IsProcfs(int fd) {
  struct statfs info;
  return fstatfs(fd, &info) == 0 && info.f_type == PROC_SUPER_MAGIC;
}

// Reads until the end of the file, or until `enough()`.
template <typename Predicate>
Error ReadUntil(int dir, const char* path, std::string& text, Predicate enough) {
  Fd file;
  if (Error error = OpenAt(dir, path, 0, file)) return error;
  text.clear();
  char chunk[4096];
  while (!enough()) {
    const ssize_t size = RetryOnEintr([&] { return read(file.get(), chunk, sizeof chunk); });
    if (size < 0) return {errno, "read"};
    if (size == 0) break;
    text.append(chunk, size);
  }
  return {};
}

bool MayTraceAnyone() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
  return syscall(SYS_capget, &header, sets) == 0 && (sets[0].effective & (1u << CAP_SYS_PTRACE));
}

bool IsInGroup(uint64_t gid) {
  if (getegid() == gid) return true;
  std::vector<gid_t> groups(std::max(getgroups(0, nullptr), 0));
  if (getgroups(static_cast<int>(groups.size()), groups.data()) < 0) return false;
  return std::find(groups.begin(), groups.end(), gid) != groups.end();
}

}  // namespace

PidPath::PidPath(Pid pid, std::string_view leaf) {
  Append(pid);
  if (leaf.empty()) return;
  Append("/");
  Append(leaf);
}

PidPath::PidPath(Pid pid, Pid thread, std::string_view leaf) : PidPath(pid, "task/") {
  Append(thread);
  Append("/");
  Append(leaf);
}

void PidPath::Append(std::string_view part) {
  size_ += part.copy(text_ + size_, sizeof text_ - 1 - size_);
}

void PidPath::Append(Pid pid) {
  size_ = std::to_chars(text_ + size_, text_ + sizeof text_ - 1, pid).ptr - text_;
}

Error OpenAt(int dir, const char* path, int flags, Fd& file) {
  file = Fd(RetryOnEintr([&] { return openat(dir, path, flags | O_RDONLY | O_CLOEXEC); }));
  return file ? Error{} : Error{errno, "open"};
}

Error ReadFile(int dir, const char* path, std::string& text) {
  return ReadUntil(dir, path, text, [] { return false; });
}

Error ReadLink(int dir, const char* path, std::string& target) {
  char buffer[PATH_MAX];
  const ssize_t size = RetryOnEintr([&] { return readlinkat(dir, path, buffer, sizeof buffer); });
  if (size < 0) return {errno, "readlink"};
  // An older kernel prints as much as fits a page, which on ppc64 has 64 KiB.
  if (static_cast<size_t>(size) == sizeof buffer) return {ENAMETOOLONG, "readlink"};
  target.assign(buffer, size);
  return {};
}

Error ListMorePids(int dir, size_t most, std::vector<Pid>& pids) {
  constexpr size_t kEntrySize = 32;  // with a name of up to 12 bytes
  alignas(DirectoryEntry) char buffer[1024 * kEntrySize];
  const size_t capacity = std::min(most, sizeof buffer / kEntrySize) * kEntrySize;
  for (const size_t before = pids.size(); pids.size() == before;) {
    const long size = RetryOnEintr([&] { return syscall(SYS_getdents64, dir, buffer, capacity); });
    if (size < 0) return {errno, "getdents64"};
    if (size == 0) break;
    for (const char* entry = buffer; entry < buffer + size;) {
      if (const Pid pid = ParsePid(entry + offsetof(DirectoryEntry, name))) pids.push_back(pid);
      uint16_t entry_size;
      std::memcpy(&entry_size, entry + offsetof(DirectoryEntry, size), sizeof entry_size);
      entry += entry_size;
    }
  }
  return {};
}

Error ListPids(int dir, std::vector<Pid>& pids) {
  if (lseek(dir, 0, SEEK_SET) < 0) return {errno, "lseek"};
  pids.clear();
  for (size_t before = SIZE_MAX; pids.size() != before;) {
    before = pids.size();
    if (Error error = ListMorePids(dir, SIZE_MAX, pids)) return error;
  }
  // Linux lists processes in order, but not threads; imitations of it such as gVisor promise
  // nothing.
  if (!std::is_sorted(pids.begin(), pids.end())) std::sort(pids.begin(), pids.end());
  pids.erase(std::unique(pids.begin(), pids.end()), pids.end());
  return {};
}

Error ListThreads(int proc, Pid pid, std::vector<Pid>& threads) {
  Fd dir;
  if (Error error = OpenAt(proc, PidPath(pid, "task").c_str(), O_DIRECTORY, dir)) return error;
  return ListPids(dir.get(), threads);
}

Error Procfs::Open() {
  if (Error error = OpenAt(AT_FDCWD, "/proc", O_DIRECTORY, dir_)) {
    return error.code == ENOENT ? kNotMounted : error;
  }
  struct stat info;
  if (fstat(fd(), &info) < 0) return {errno, "fstat"};
  device_ = info.st_dev;
  return CheckNamespace();
}

Error Procfs::CheckNamespace() const {
  std::string text;
  if (Error error = ReadLink(fd(), "self", text)) {
    if (error.code != ENOENT) return error;
    return IsProcfs(fd()) ? kForeign : kNotMounted;
  }
  if (ParsePid(text) != getpid()) return kForeign;

  // The /proc of an outer namespace may show us under the same PID by chance. Then NSpid has more
  // than one number. That costs more to read and cannot change, so it is checked once for each
  // mount.
  static std::atomic<dev_t> checked_device{0};
  if (device_ == checked_device) return {};
  if (Error error = ReadFile(fd(), "self/status", text)) return error;
  const auto numbers = FindLine(text, "NSpid:\t");
  if (numbers && numbers->find('\t') != numbers->npos) return kForeign;
  checked_device = device_;
  return {};
}

Error Procfs::ReadOptions(ProcOptions& options) const {
  const std::string device = std::to_string(major(device_)) + ":" + std::to_string(minor(device_));
  std::string text;
  // Stop reading at the line for /proc, which is among the first. A container host has thousands.
  return ReadUntil(fd(), "self/mountinfo", text, [&] {
    const auto found = ParseProcOptions(text, device);
    if (found) options = *found;
    text.erase(0, text.rfind('\n') + 1);
    return found.has_value();
  });
}

Error Procfs::HidesProcesses(bool& hides) const {
  // Init always exists, so if we cannot see it, processes are hidden. This works even where the
  // mount's options cannot be read.
  struct stat info;
  hides = fstatat(fd(), "1/stat", &info, 0) < 0;
  if (hides && errno == ENOMEM) return {errno, "fstatat"};
  if (hides || MayTraceAnyone()) return {};

  ProcOptions options;
  if (Error error = ReadOptions(options); IsShortage(error)) return error;
  hides = options.hidepid && !(options.exempt_gid && IsInGroup(*options.exempt_gid));
  return {};
}

bool Procfs::ReadLoadAverage(LoadAverage& load) const {
  Fd file;
  // LXCFS mounts its own file over this one, in which the last PID is only an estimate.
  if (OpenAt(fd(), "loadavg", 0, file) || !IsProcfs(file.get())) return false;
  char text[128];
  const ssize_t size = RetryOnEintr([&] { return read(file.get(), text, sizeof text); });
  return size > 0 && ParseLoadAverage({text, static_cast<size_t>(size)}, load);
}

Pid Procfs::LastPid() const {
  LoadAverage load;
  return ReadLoadAverage(load) ? load.last_pid : 0;
}

Pid Procfs::PidMax() const {
  std::string text;
  return ReadFile(fd(), "sys/kernel/pid_max", text) ? 0 : ParsePid(text);
}

}  // namespace proctable
