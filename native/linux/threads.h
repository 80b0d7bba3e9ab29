#ifndef PROCTABLE_LINUX_THREADS_H_
#define PROCTABLE_LINUX_THREADS_H_

#include <cstddef>
#include <functional>

namespace proctable {

// How many threads, the caller's included, are worth using to read this many rows.
size_t CountThreads(size_t rows, int spared_cores);

// Runs `work`, which must not throw, for each index below `count`: 0 on this thread, and the rest
// on threads of their own. An index for which no thread can be started is skipped, so the calls
// must share one supply of work. That keeps reads working during a fork bomb, when they are needed
// most.
void RunOnThreads(size_t count, const std::function<void(size_t)>& work);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_THREADS_H_
