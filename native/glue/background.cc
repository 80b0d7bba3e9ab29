#include "glue/background.h"

#include <array>
#include <list>
#include <mutex>
#include <thread>

#include "glue/errors.h"
#include "glue/instance.h"
#include "glue/notifier.h"

namespace proctable {
namespace {

struct Task {
  std::function<Finish()> work;
  Finish finish;  // still empty afterwards if `work` ran out of memory
  Napi::Promise::Deferred result;
};

void Settle(Napi::Env env, const Task& task) {
  try {
    try {
      if (!task.finish) throw std::bad_alloc();
      task.result.Resolve(task.finish(env));
    } catch (const std::bad_alloc&) {
      throw ToJs(env, kOutOfMemory);
    }
  } catch (const Napi::Error& error) {
    task.result.Reject(error.Value());
  }
}

// A few threads, which exist only while there is work. Tasks move between the lists by splicing,
// so that a thread never has to allocate in order to report one.
class Background final : Notifier::Listener {
 public:
  explicit Background(Napi::Env env) : env_(env), notifier_(env, "proctable.read", this) {}
  ~Background() { OnTeardown(); }

  Napi::Value Run(std::function<Finish()> work) {
    const Napi::Promise::Deferred result(env_);
    std::unique_lock<std::mutex> lock(mutex_);
    waiting_.push_back({std::move(work), nullptr, result});
    if (unsettled_++ == 0) notifier_.KeepLoopAlive(true);
    if (!StartThread()) Drain(lock);
    return result.Promise();
  }

 private:
  struct Slot {
    std::thread thread;
    bool is_busy = false;
  };

  // Call with the lock held. False if no thread, new or old, is there to take the waiting tasks.
  bool StartThread() {
    JoinIdle();
    bool is_any_busy = false;
    for (const Slot& slot : slots_) is_any_busy |= slot.is_busy;
    for (Slot& slot : slots_) {
      if (slot.is_busy) continue;
      try {
        slot.thread = std::thread([this, &slot] {
          std::unique_lock<std::mutex> lock(mutex_);
          Drain(lock);
          slot.is_busy = false;
        });
      } catch (const std::exception&) {
        break;
      }
      slot.is_busy = true;
      return true;
    }
    return is_any_busy;
  }

  // Call with the lock held. A thread clears `is_busy` last of all and never takes the lock again,
  // so joining it here cannot deadlock.
  void JoinIdle() {
    for (Slot& slot : slots_) {
      if (!slot.is_busy && slot.thread.joinable()) slot.thread.join();
    }
  }

  void Drain(std::unique_lock<std::mutex>& lock) {
    while (!waiting_.empty()) {
      std::list<Task> mine;
      mine.splice(mine.end(), waiting_, waiting_.begin());
      lock.unlock();
      try {
        mine.front().finish = mine.front().work();
      } catch (const std::bad_alloc&) {
        // Settle() reports it.
      }
      lock.lock();
      done_.splice(done_.end(), mine);
      notifier_.Notify();
    }
  }

  void OnNotify() override {
    std::list<Task> done;
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      done.swap(done_);
      JoinIdle();
    }
    unsettled_ -= done.size();
    if (unsettled_ == 0) notifier_.KeepLoopAlive(false);
    for (const Task& task : done) Settle(env_, task);
  }

  void OnTeardown() override {
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      waiting_.clear();
    }
    for (Slot& slot : slots_) {
      if (slot.thread.joinable()) slot.thread.join();
    }
  }

  Napi::Env env_;
  Notifier notifier_;
  size_t unsettled_ = 0;

  std::mutex mutex_;
  // Reading /proc can block on a lock that some process holds. With several threads, one read that
  // is stuck does not hold up the others.
  std::array<Slot, 4> slots_;
  std::list<Task> waiting_;
  std::list<Task> done_;
};

}  // namespace

Napi::Value RunInBackground(Napi::Env env, std::function<Finish()> work) {
  return InstanceOf<Background>(env).Run(std::move(work));
}

}  // namespace proctable
