#include "posix/inspect.h"

#include <sys/stat.h>

#include <cerrno>
#include <set>

namespace proctable {
namespace {

// A pipe that a process also writes to is one by which it talks to itself.
std::vector<Stream> PipesOnlyRead(const std::set<uint64_t>& read,
                                  const std::set<uint64_t>& written) {
  std::vector<Stream> pipes;
  for (const uint64_t id : read) {
    if (!written.count(id)) pipes.push_back({Stream::kPipe, id});
  }
  return pipes;
}

}  // namespace
}  // namespace proctable

#ifdef __APPLE__

#include <fcntl.h>
#include <libproc.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include "darwin/descriptors.h"

namespace proctable {
namespace {

// Each flavour fails for a descriptor of another kind.
template <typename Info>
bool ReadDescriptor(Pid pid, int fd, int flavour, Info& info) {
  return proc_pidfdinfo(pid, fd, flavour, &info, sizeof info) == static_cast<int>(sizeof info);
}

struct Descriptor {
  Stream stream;
  uint32_t flags = 0;
  uint64_t other_end = 0;  // each end of an unnamed pipe has an id of its own
  bool is_full = false;
};

Descriptor Describe(Pid pid, int fd) {
  errno = 0;
  if (pipe_fdinfo info; ReadDescriptor(pid, fd, PROC_PIDFDPIPEINFO, info)) {
    const pipe_info& pipe = info.pipeinfo;
    const bool is_full =
        pipe.pipe_stat.vst_size > 0 && pipe.pipe_stat.vst_size >= pipe.pipe_stat.vst_blksize;
    return {
        {Stream::kPipe, pipe.pipe_handle}, info.pfi.fi_openflags, pipe.pipe_peerhandle, is_full};
  }
  if (socket_fdinfo info; ReadDescriptor(pid, fd, PROC_PIDFDSOCKETINFO, info)) {
    const sockbuf_info& sent = info.psi.soi_snd;
    const bool is_full = sent.sbi_cc + sent.sbi_lowat > sent.sbi_hiwat;
    return {{Stream::kSocket, info.psi.soi_so}, info.pfi.fi_openflags, 0, is_full};
  }
  if (vnode_fdinfo info; ReadDescriptor(pid, fd, PROC_PIDFDVNODEINFO, info)) {
    const vinfo_stat& file = info.pvi.vi_stat;
    if (!S_ISFIFO(file.vst_mode)) return {};
    return {{Stream::kPipe, file.vst_ino}, info.pfi.fi_openflags, file.vst_ino};
  }
  if (errno == EBADF || errno == ESRCH) return {};
  return {{Stream::kWithheld}};
}

}  // namespace

Stream StreamOf(Pid pid, int fd) { return Describe(pid, fd).stream; }

Stream OwnStream(int fd) { return StreamOf(getpid(), fd); }

std::vector<Stream> InputPipesOf(Pid pid) {
  std::vector<proc_fdinfo> listed;
  if (Error error = ListDescriptors(pid, listed)) {
    if (error.code == ESRCH) return {};
    return {{Stream::kWithheld}};
  }
  std::set<uint64_t> read, written;
  for (const proc_fdinfo& entry : listed) {
    if (entry.proc_fdtype != PROX_FDTYPE_PIPE && entry.proc_fdtype != PROX_FDTYPE_VNODE) continue;
    const Descriptor it = Describe(pid, entry.proc_fd);
    if (it.stream.kind != Stream::kPipe) continue;
    if (it.flags & FREAD) read.insert(it.stream.id);
    if (it.flags & FWRITE) written.insert(it.other_end);
  }
  return PipesOnlyRead(read, written);
}

Activity ActivityOf(Pid pid) {
  Activity activity;
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    const Descriptor it = Describe(pid, fd);
    if (it.is_full) activity.stalled_outputs.push_back(it.stream);
  }
  return activity;
}

bool IgnoresSignal(Pid pid, int signal) {
  int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PID, pid};
  kinfo_proc info;
  size_t size = sizeof info;
  if (sysctl(name, 4, &info, &size, nullptr, 0) != 0 || size != sizeof info) return false;
  return (info.kp_proc.p_sigignore >> (signal - 1)) & 1;
}

bool IsAsleep(Pid /*pid*/) { return false; }

bool AwaitsSignal(Pid /*pid*/) { return false; }

std::vector<Pid> NamespaceInitsAmong(const std::vector<Pid>& /*pids*/) { return {}; }

}  // namespace proctable

#else

#include <dirent.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace proctable {
namespace {

bool IsGone(int code) { return code == ENOENT || code == ESRCH; }

Stream Describe(const struct stat& file) {
  if (S_ISFIFO(file.st_mode)) return {Stream::kPipe, file.st_ino};
  if (S_ISSOCK(file.st_mode)) return {Stream::kSocket, file.st_ino};
  return {};
}

// The descriptors or threads in a folder of /proc/PID. False if it is there but cannot be read.
bool ListNumbers(Pid pid, const char* folder, std::vector<int>& numbers) {
  char path[48];
  snprintf(path, sizeof path, "/proc/%d/%s", pid, folder);
  DIR* const listing = opendir(path);
  if (!listing) return IsGone(errno);
  while (const dirent* const entry = readdir(listing)) {
    if (entry->d_name[0] != '.') numbers.push_back(atoi(entry->d_name));
  }
  closedir(listing);
  return true;
}

// What follows `key` on its line of a file in /proc/PID. Empty if that cannot be read.
std::string LineOf(Pid pid, const char* name, std::string_view key) {
  char line[512];
  snprintf(line, sizeof line, "/proc/%d/%s", pid, name);
  FILE* const file = fopen(line, "re");
  if (!file) return {};
  std::string rest;
  while (rest.empty() && fgets(line, sizeof line, file)) {
    const std::string_view text(line, strcspn(line, "\n"));
    if (text.substr(0, key.size()) == key) rest = text.substr(key.size());
  }
  fclose(file);
  return rest;
}

// The name of its PID namespace. Empty if that cannot be read.
std::string NamespaceOf(Pid pid) {
  char path[48], link[48];
  snprintf(path, sizeof path, "/proc/%d/ns/pid", pid);
  const ssize_t size = readlink(path, link, sizeof link);
  return std::string(link, size < 0 ? 0 : size);
}

// The descriptor that a system call writes to, or -1.
int TargetOf(long call, unsigned long first, unsigned long third) {
  if (call == SYS_splice) return static_cast<int>(third);
  const bool writes = call == SYS_write || call == SYS_writev || call == SYS_sendto ||
                      call == SYS_sendmsg || call == SYS_sendfile;
  return writes ? static_cast<int>(first) : -1;
}

}  // namespace

Stream StreamOf(Pid pid, int fd) {
  char path[48];
  snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
  struct stat file;
  if (stat(path, &file) != 0) return {IsGone(errno) ? Stream::kOther : Stream::kWithheld};
  return Describe(file);
}

Stream OwnStream(int fd) {
  struct stat file;
  return fstat(fd, &file) == 0 ? Describe(file) : Stream{};
}

std::vector<Stream> InputPipesOf(Pid pid) {
  std::vector<int> descriptors;
  if (!ListNumbers(pid, "fd", descriptors)) return {{Stream::kWithheld}};
  std::set<uint64_t> read, written;
  for (const int fd : descriptors) {
    const Stream stream = StreamOf(pid, fd);
    if (stream.kind != Stream::kPipe) continue;
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
    // The link's own permissions say how the descriptor was opened.
    struct stat link;
    if (lstat(path, &link) != 0) continue;
    (link.st_mode & S_IWUSR ? written : read).insert(stream.id);
  }
  return PipesOnlyRead(read, written);
}

Activity ActivityOf(Pid pid) {
  Activity activity;
  std::vector<int> threads;
  ListNumbers(pid, "task", threads);
  for (const int thread : threads) {
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/task/%d/syscall", pid, thread);
    FILE* const file = fopen(line, "re");
    if (!file) continue;
    // It holds "running", or the number and the arguments of the call in which the thread sleeps.
    if (!fgets(line, sizeof line, file)) line[0] = '\0';
    fclose(file);
    activity.has_running_thread |= line[0] == 'r';
    long call;
    unsigned long first, third;
    if (sscanf(line, "%ld %lx %*x %lx", &call, &first, &third) != 3) continue;
    const int fd = TargetOf(call, first, third);
    if (fd >= 0) activity.stalled_outputs.push_back(StreamOf(pid, fd));
  }
  return activity;
}

bool IgnoresSignal(Pid pid, int signal) {
  return (strtoull(LineOf(pid, "status", "SigIgn:").c_str(), nullptr, 16) >> (signal - 1)) & 1;
}

bool IsAsleep(Pid pid) {
  std::vector<int> threads;
  ListNumbers(pid, "task", threads);
  const auto sleeps = [](int thread) { return LineOf(thread, "status", "State:\t")[0] == 'S'; };
  return !threads.empty() && std::all_of(threads.begin(), threads.end(), sleeps);
}

bool AwaitsSignal(Pid pid) {
  return LineOf(pid, "wchan", "").find("sigtimedwait") != std::string::npos;
}

std::vector<Pid> NamespaceInitsAmong(const std::vector<Pid>& pids) {
  std::vector<Pid> inits;
  const std::string ours = NamespaceOf(getpid());
  for (const Pid pid : pids) {
    // The link costs a third of `status`, but not every process shows it.
    if (pid == 1 || (!ours.empty() && NamespaceOf(pid) == ours)) continue;
    // Its number in each namespace, from ours inwards.
    const std::string numbers = LineOf(pid, "status", "NSpid:");
    if (numbers.size() > 2 && numbers.substr(numbers.size() - 2) == "\t1") inits.push_back(pid);
  }
  return inits;
}

}  // namespace proctable

#endif
