#ifndef PROCTABLE_GLUE_EXIT_WATCHER_H_
#define PROCTABLE_GLUE_EXIT_WATCHER_H_

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "backend.h"

namespace proctable {

// Waits for exits on a thread of its own, so that no thread of libuv's pool is held. The thread
// and its queue exist only while something is watched. Not for use from several threads.
class ExitWatcher {
 public:
  // `notify` runs on the watching thread whenever an exit arrives and none was waiting to be taken.
  explicit ExitWatcher(std::function<void()> notify) : notify_(std::move(notify)) {}
  ~ExitWatcher() { Stop(); }

  // False if the process cannot be watched, and the caller has to poll it.
  bool Add(Process& process, uint32_t id);
  void Remove(Process& process, uint32_t id);

  // Waits up to `timeout_ms` for an exit that Take() can give.
  void Await(double timeout_ms);

  // Gives the id of the next process that has exited, if any. It does not allocate, so running out
  // of memory cannot lose an exit.
  bool Take(uint32_t& id);

 private:
  void Reserve();
  bool Start();
  void Stop();
  void Run(std::vector<uint32_t> ids);

  const std::function<void()> notify_;
  std::unique_ptr<ExitQueue> queue_;
  std::thread thread_;
  size_t watched_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<uint32_t> exited_;
  size_t taken_ = 0;  // from the front of exited_
  bool stopping_ = false;
};

}  // namespace proctable

#endif  // PROCTABLE_GLUE_EXIT_WATCHER_H_
