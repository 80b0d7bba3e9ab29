#include "posix/inspect.h"

#ifdef __APPLE__

#include <sys/sysctl.h>

namespace proctable {

bool IgnoresSignal(Pid pid, int signal) {
  int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PID, pid};
  kinfo_proc info;
  size_t size = sizeof info;
  if (sysctl(name, 4, &info, &size, nullptr, 0) != 0 || size != sizeof info) return false;
  return (info.kp_proc.p_sigignore >> (signal - 1)) & 1;
}

bool IsAsleep(Pid /*pid*/) { return false; }

bool MayAwaitSignal(Pid /*pid*/) { return false; }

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

std::vector<int> ThreadsOf(Pid pid) {
  char path[48];
  snprintf(path, sizeof path, "/proc/%d/task", pid);
  std::vector<int> threads;
  DIR* const listing = opendir(path);
  if (!listing) return threads;
  while (const dirent* const entry = readdir(listing)) {
    if (entry->d_name[0] != '.') threads.push_back(atoi(entry->d_name));
  }
  closedir(listing);
  return threads;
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

bool Sleeps(int thread) { return LineOf(thread, "status", "State:\t")[0] == 'S'; }

// The name of its PID namespace. Empty if that cannot be read.
std::string NamespaceOf(Pid pid) {
  char path[48], link[48];
  snprintf(path, sizeof path, "/proc/%d/ns/pid", pid);
  const ssize_t size = readlink(path, link, sizeof link);
  return std::string(link, size < 0 ? 0 : size);
}

}  // namespace

bool IgnoresSignal(Pid pid, int signal) {
  return (strtoull(LineOf(pid, "status", "SigIgn:").c_str(), nullptr, 16) >> (signal - 1)) & 1;
}

bool IsAsleep(Pid pid) {
  const std::vector<int> threads = ThreadsOf(pid);
  return !threads.empty() && std::all_of(threads.begin(), threads.end(), Sleeps);
}

bool MayAwaitSignal(Pid pid) {
  const std::string place = LineOf(pid, "wchan", "");
  if (place != "0") return place.find("sigtimedwait") != std::string::npos;
  // A `wchan` of "0" says nothing. From Linux 6.12 a sleeping thread shows it for as long as it
  // stays on its run queue, which on a busy machine is milliseconds. The number in `syscall` is
  // exact, but Yama may hide that file.
  const std::string call = LineOf(pid, "syscall", "");
  if (call.empty()) return Sleeps(pid);
#ifdef SYS_rt_sigtimedwait_time64
  if (atol(call.c_str()) == SYS_rt_sigtimedwait_time64) return true;
#endif
  return atol(call.c_str()) == SYS_rt_sigtimedwait;
}

std::vector<Pid> NamespaceInitsAmong(const std::vector<Pid>& pids) {
  std::vector<Pid> inits;
  const std::string ours = NamespaceOf(getpid());
  for (const Pid pid : pids) {
    // Reading the namespace's link costs a third as much as reading `status`, and rules out most
    // processes. It cannot replace `status`, because other users' processes hide their links.
    if (pid == 1 || (!ours.empty() && NamespaceOf(pid) == ours)) continue;
    // The process's PID in each namespace, from ours inwards.
    const std::string numbers = LineOf(pid, "status", "NSpid:");
    if (numbers.size() > 2 && numbers.substr(numbers.size() - 2) == "\t1") inits.push_back(pid);
  }
  return inits;
}

}  // namespace proctable

#endif
