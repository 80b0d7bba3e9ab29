#ifndef PROCTABLE_LINUX_THREADS_H_
#define PROCTABLE_LINUX_THREADS_H_

#include <cstddef>
#include <functional>

namespace proctable {

// How many threads, the caller's included, repay their start in reading this many rows.
size_t CountThreads(size_t rows, int spared_cores);

// Runs `work`, which must not throw, for each index below `count`: 0 on this thread, and the rest
// on threads of their own. One that gets no thread is left out: a fork bomb is when we are needed
// most, and then none is to be had.
void RunOnThreads(size_t count, const std::function<void(size_t)>& work);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_THREADS_H_
