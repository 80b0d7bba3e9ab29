#include <algorithm>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "backend.h"
#include "win32/held_process.h"

namespace proctable {
namespace {

// One thread can wait for only 64 handles, so the system's thread pool does the waiting.
class PoolExitQueue final : public ExitQueue {
 public:
  Error Add(Process& process, uint32_t id) override {
    if (!process.IsHeld()) return {EPERM, "OpenProcess"};
    {
      // OnExit() must not allocate, as nothing could catch what it threw.
      const std::lock_guard<std::mutex> lock(mutex_);
      if (exited_.capacity() <= watches_.size()) exited_.reserve(2 * watches_.size() + 1);
    }
    Watch& watch = watches_.try_emplace(id, *this, id).first->second;
    HANDLE wait = nullptr;
    if (!RegisterWaitForSingleObject(&wait, static_cast<HeldProcess&>(process).handle(), OnExit,
                                     &watch, INFINITE,
                                     WT_EXECUTEINWAITTHREAD | WT_EXECUTEONLYONCE)) {
      const Error error = LastError("RegisterWaitForSingleObject");
      watches_.erase(id);
      return error;
    }
    watch.wait.reset(wait);
    return {};
  }

  void Remove(Process& /*process*/, uint32_t id) override {
    watches_.erase(id);  // waits for a running OnExit(), so the lock must be free
    const std::lock_guard<std::mutex> lock(mutex_);
    exited_.erase(std::remove(exited_.begin(), exited_.end(), id), exited_.end());
  }

  Error Wait(std::vector<uint32_t>& ids) override {
    std::unique_lock<std::mutex> lock(mutex_);
    changed_.wait(lock, [this] { return interrupted_ || !exited_.empty(); });
    ids.insert(ids.end(), exited_.begin(), exited_.end());
    exited_.clear();
    interrupted_ = false;
    return {};
  }

  void Interrupt() override {
    const std::lock_guard<std::mutex> lock(mutex_);
    interrupted_ = true;
    changed_.notify_one();
  }

 private:
  struct Unregister {
    void operator()(HANDLE wait) const { (void)UnregisterWaitEx(wait, INVALID_HANDLE_VALUE); }
  };

  struct Watch {
    Watch(PoolExitQueue& owner, uint32_t watch_id) : queue(owner), id(watch_id) {}
    PoolExitQueue& queue;
    const uint32_t id;
    std::unique_ptr<void, Unregister> wait;
  };

  static void CALLBACK OnExit(void* context, BOOLEAN /*timed_out*/) {
    const Watch& watch = *static_cast<Watch*>(context);
    const std::lock_guard<std::mutex> lock(watch.queue.mutex_);
    watch.queue.exited_.push_back(watch.id);
    watch.queue.changed_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<uint32_t> exited_;
  bool interrupted_ = false;
  // Only Add() and Remove() touch it. It comes last so that the callbacks end before the rest does.
  std::map<uint32_t, Watch> watches_;
};

}  // namespace

Error OpenExitQueue(std::unique_ptr<ExitQueue>& queue) {
  queue = std::make_unique<PoolExitQueue>();
  return {};
}

}  // namespace proctable
