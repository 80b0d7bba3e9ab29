#include "glue/exit_watcher.h"

#include <chrono>

namespace proctable {
namespace {

constexpr size_t kBatchSize = 1024;

}  // namespace

bool ExitWatcher::Add(Process& process, uint32_t id) {
  bool added = false;
  try {
    Reserve();
    added = (queue_ || !OpenExitQueue(queue_)) && !queue_->Add(process, id);
  } catch (const std::bad_alloc&) {
    // Polling needs no memory.
  }
  if (added && !thread_.joinable() && !Start()) {
    queue_->Remove(process, id);
    added = false;
  }
  if (added) watched_++;
  if (watched_ == 0) Stop();
  return added;
}

void ExitWatcher::Remove(Process& process, uint32_t id) {
  queue_->Remove(process, id);
  if (--watched_ == 0) Stop();
}

void ExitWatcher::Await(double timeout_ms) {
  std::unique_lock<std::mutex> lock(mutex_);
  changed_.wait_for(lock, std::chrono::duration<double, std::milli>(timeout_ms),
                    [this] { return !exited_.empty(); });
}

bool ExitWatcher::Take(uint32_t& id) {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (exited_.empty()) return false;
  id = exited_[taken_++];
  if (taken_ == exited_.size()) {
    exited_.clear();
    taken_ = 0;
  }
  return true;
}

// Makes room for every exit that may yet be reported, because the watching thread has no way to
// report a failed allocation. That includes one batch of ids which the thread has already taken
// from the queue, and which may have been removed since.
void ExitWatcher::Reserve() {
  const std::lock_guard<std::mutex> lock(mutex_);
  const size_t needed = exited_.size() + watched_ + 1 + kBatchSize;
  if (exited_.capacity() < needed) exited_.reserve(2 * needed);
}

bool ExitWatcher::Start() {
  stopping_ = false;
  try {
    std::vector<uint32_t> batch;
    batch.reserve(kBatchSize);
    thread_ = std::thread(&ExitWatcher::Run, this, std::move(batch));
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

void ExitWatcher::Run(std::vector<uint32_t> ids) {
  constexpr std::chrono::milliseconds kPauseAfterFailure(10);
  for (;;) {
    bool failed = true;
    try {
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
