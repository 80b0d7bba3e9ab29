// The kernel keeps no list of who holds a socket or a file, so every process is searched.
#ifndef PROCTABLE_LINUX_SEARCH_H_
#define PROCTABLE_LINUX_SEARCH_H_

#include <functional>
#include <vector>

#include "backend.h"
#include "linux/procfs.h"

namespace proctable {

// Calls `search` for each of `pids`, which ascend, on `threads` threads, and tells it which thread
// it is on. A shortage ends the search. After any other error a process that is still there is
// appended to `withheld`.
Error SearchProcesses(const std::vector<Pid>& pids, size_t threads,
                      const std::function<Error(size_t thread, Pid pid)>& search,
                      std::vector<Pid>& withheld);

// Replaces `numbers` with those in a process's `fd` folder. Any may be closed by now.
Error ListDescriptors(int dir, std::vector<int>& numbers);

// A main thread that has exited shows no files, while the other threads still have them. Sets
// `thread` to one of those, or to 0.
Error FindOtherThread(const Procfs& proc, Pid pid, Pid& thread);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_SEARCH_H_
