#include "linux/threads.h"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include <algorithm>
#include <mutex>
#include <thread>
#include <vector>

namespace proctable {
namespace {

// A thread costs about as much to start as 10 rows do to read. Past four, they mostly wait for
// the lock on the descriptor table.
constexpr size_t kRowsPerThread = 40;
constexpr size_t kMaxThreads = 4;

// The scheduler may queue a new thread behind its creator for as long as a pass takes, while
// another core idles. Taking this core out of the thread's affinity forces it onto another, and
// putting the core back leaves the scheduler free again.
void MoveOffThisCore([[maybe_unused]] std::thread& helper) {
#ifndef __ANDROID__
  // A seccomp filter may answer sched_setaffinity() with SIGSYS, as systemd's
  // `SystemCallFilter=~@resources` does.
  if (prctl(PR_GET_SECCOMP, 0, 0, 0, 0) != 0) return;
  const int here = sched_getcpu();
  cpu_set_t allowed;
  if (here < 0 || sched_getaffinity(0, sizeof allowed, &allowed) < 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(here, &others);
  if (pthread_setaffinity_np(helper.native_handle(), sizeof others, &others) != 0) return;
  pthread_setaffinity_np(helper.native_handle(), sizeof allowed, &allowed);
#endif
}

}  // namespace

size_t CountThreads(size_t rows, int spared_cores) {
  cpu_set_t cpus;
  if (rows < 2 * kRowsPerThread || sched_getaffinity(0, sizeof cpus, &cpus) < 0) return 1;
  const size_t cores = std::max(CPU_COUNT(&cpus) - spared_cores, 1);
  return std::min({cores, rows / kRowsPerThread, kMaxThreads});
}

void RunOnThreads(size_t count, const std::function<void(size_t)>& work) {
  std::vector<std::thread> helpers;
  // Keeps a helper from ending before MoveOffThisCore() is done with it. The thread id of an ended
  // helper is 0, and for that id the kernel would change the caller's affinity instead.
  std::mutex starting;
  try {
    const std::lock_guard<std::mutex> lock(starting);
    helpers.reserve(count - 1);
    for (size_t index = 1; index < count; index++) {
      MoveOffThisCore(helpers.emplace_back([&, index] {
        work(index);
        const std::lock_guard<std::mutex> until_moved(starting);
      }));
    }
  } catch (const std::exception&) {
    // The threads that did start take all the work.
  }
  work(0);
  for (std::thread& helper : helpers) helper.join();
}

}  // namespace proctable
