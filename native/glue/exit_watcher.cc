#include "glue/exit_watcher.h"

#include <chrono>

namespace proctable {

bool ExitWatcher::Add(Process& process, uint32_t id) {
  if (!queue_ && OpenExitQueue(queue_)) return false;
  bool added = !queue_->Add(process, id);
  if (added && !thread_.joinable() && !Start()) {
    queue_->Remove(process, id);
    added = false;
  }
  if (added) watched_++;
  if (watched_ == 0) Stop();
  if (!added) return false;

  // So that the thread, which could tell nobody of a failure, never has to allocate.
  const std::lock_guard<std::mutex> lock(mutex_);
  const size_t needed = exited_.size() + watched_;
  if (exited_.capacity() < needed) exited_.reserve(2 * needed);
  return true;
}

void ExitWatcher::Remove(Process& process, uint32_t id) {
  queue_->Remove(process, id);
  if (--watched_ == 0) Stop();
}

std::vector<uint32_t> ExitWatcher::Take(double timeout_ms) {
  std::unique_lock<std::mutex> lock(mutex_);
  if (timeout_ms > 0) {
    changed_.wait_for(lock, std::chrono::duration<double, std::milli>(timeout_ms),
                      [this] { return !exited_.empty(); });
  }
  std::vector<uint32_t> ids = exited_;
  exited_.clear();
  return ids;
}

bool ExitWatcher::Start() {
  stopping_ = false;
  try {
    thread_ = std::thread(&ExitWatcher::Run, this);
  } catch (const std::exception&) {
    return false;
  }
  return true;
}

void ExitWatcher::Stop() {
  if (thread_.joinable()) {
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    queue_->Interrupt();
    thread_.join();
  }
  queue_.reset();
}

void ExitWatcher::Run() {
  constexpr std::chrono::milliseconds kPauseAfterFailure(10);
  std::vector<uint32_t> ids;
  for (;;) {
    bool failed = true;
    try {
      ids.reserve(1024);
      failed = static_cast<bool>(queue_->Wait(ids));
    } catch (const std::bad_alloc&) {
      // Tried again below, like any other failure.
    }

    std::unique_lock<std::mutex> lock(mutex_);
    if (failed) changed_.wait_for(lock, kPauseAfterFailure, [this] { return stopping_; });
    if (stopping_) return;
    if (ids.empty()) continue;
    const bool already_notified = !exited_.empty();
    exited_.insert(exited_.end(), ids.begin(), ids.end());
    lock.unlock();
    ids.clear();
    changed_.notify_all();
    if (!already_notified) notify_();
  }
}

}  // namespace proctable
