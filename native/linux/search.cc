#include "linux/search.h"

#include <sys/stat.h>

#include <algorithm>
#include <new>

#include "linux/pid_source.h"
#include "linux/pidfd.h"
#include "linux/threads.h"

namespace proctable {

Error SearchProcesses(const std::vector<Pid>& pids, size_t threads,
                      const std::function<Error(size_t thread, Pid pid)>& search,
                      std::vector<Pid>& withheld) {
  PidSource source(pids);
  std::vector<std::vector<Pid>> refused(threads);
  const auto take_turns = [&](size_t thread) -> Error {
    for (std::vector<Pid> some;;) {
      if (Error error = source.Take(some); error || some.empty()) return error;
      for (const Pid pid : some) {
        const Error error = search(thread, pid);
        if (IsShortage(error)) return error;
        if (error && IsProcess(pid)) refused[thread].push_back(pid);
      }
    }
  };
  std::vector<Error> errors(threads);
  RunOnThreads(threads, [&](size_t thread) {
    try {
      errors[thread] = take_turns(thread);
    } catch (const std::bad_alloc&) {
      errors[thread] = {ENOMEM, "malloc"};
    }
  });
  for (const Error& error : errors) {
    if (error) return error;
  }
  for (const auto& some : refused) withheld.insert(withheld.end(), some.begin(), some.end());
  return {};
}

Error ListDescriptors(int dir, std::vector<int>& numbers) {
  // ListMorePids() leaves out 0, which is no PID. But it is a descriptor, and inetd puts a server's
  // socket there.
  numbers.assign(1, 0);
  for (size_t before = 0; numbers.size() != before;) {
    before = numbers.size();
    if (Error error = ListMorePids(dir, SIZE_MAX, numbers)) return error;
  }
  return {};
}

Error FindOtherThread(const Procfs& proc, Pid pid, Pid& thread) {
  thread = 0;
  // The link count of `task` is two more than the number of threads.
  struct stat task;
  if (fstatat(proc.fd(), PidPath(pid, "task").c_str(), &task, 0) < 0 || task.st_nlink <= 3) {
    return {};
  }
  std::vector<Pid> threads;
  if (Error error = ListThreads(proc.fd(), pid, threads)) return error;
  const auto other =
      std::find_if(threads.begin(), threads.end(), [pid](Pid id) { return id != pid; });
  if (other != threads.end()) thread = *other;
  return {};
}

}  // namespace proctable
