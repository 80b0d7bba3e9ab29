// Exit events from a kqueue.
#include <fcntl.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "backend.h"
#include "darwin/process.h"
#include "darwin/xnu.h"
#include "posix/fd.h"

namespace proctable {
namespace {

constexpr uintptr_t kWakeIdent = 0;
constexpr int kEventsPerWait = 256;

Error Change(const Fd& queue, uintptr_t ident, int16_t filter, uint16_t flags, uint32_t fflags,
             uintptr_t serial = 0) {
  struct kevent change;
  EV_SET(&change, ident, filter, flags, fflags, 0, reinterpret_cast<void*>(serial));
  const int result =
      RetryOnEintr([&] { return kevent(queue.get(), &change, 1, nullptr, 0, nullptr); });
  return result < 0 ? Error{errno, "kevent"} : Error{};
}

class KqueueExitQueue final : public ExitQueue {
 public:
  explicit KqueueExitQueue(Fd queue) : queue_(std::move(queue)) {}

  Error Add(Process& base, uint32_t id) override {
    auto& process = static_cast<DarwinProcess&>(base);
    const std::lock_guard lock(mutex_);
    const auto held = watches_.find(process.pid());
    if (held != watches_.end()) {
      if (held->second.start == process.start()) {
        held->second.ids.push_back(id);
        return {};
      }
      // The PID is being watched for a process with another start, so at most one of the two is
      // alive. If it is this one, the other has exited.
      bool exited;
      if (Error error = process.HasExited(exited)) return error;
      if (exited) return Announce({id});
      if (Error error = Announce(held->second.ids)) return error;
      Detach(held);
    }
    return Attach(process, id);
  }

  void Remove(Process& base, uint32_t id) override {
    const std::lock_guard lock(mutex_);
    exited_.erase(id);
    const auto held = watches_.find(static_cast<DarwinProcess&>(base).pid());
    if (held == watches_.end()) return;
    std::vector<uint32_t>& ids = held->second.ids;
    ids.erase(std::remove(ids.begin(), ids.end(), id), ids.end());
    if (ids.empty()) Detach(held);
  }

  Error Wait(std::vector<uint32_t>& ids) override {
    struct kevent events[kEventsPerWait];
    const int count = RetryOnEintr(
        [&] { return kevent(queue_.get(), nullptr, 0, events, kEventsPerWait, nullptr); });
    if (count < 0) return {errno, "kevent"};

    const std::lock_guard lock(mutex_);
    for (int i = 0; i < count; ++i) {
      if (events[i].filter != EVFILT_PROC) continue;
      const auto held = watches_.find(static_cast<Pid>(events[i].ident));
      const auto serial = reinterpret_cast<uintptr_t>(events[i].udata);
      if (held == watches_.end() || held->second.serial != serial) continue;
      ids.insert(ids.end(), held->second.ids.begin(), held->second.ids.end());
      watches_.erase(held);
    }
    ids.insert(ids.end(), exited_.begin(), exited_.end());
    exited_.clear();
    return {};
  }

  void Interrupt() override { (void)Wake(); }

 private:
  // A kqueue keeps one registration for each PID, so the ids share it.
  struct Watch {
    uint64_t start;
    uintptr_t serial;  // tells its event from a late one for an earlier process with this PID
    std::vector<uint32_t> ids;
  };
  using Watches = std::map<Pid, Watch>;

  Error Attach(DarwinProcess& process, uint32_t id) {
    const auto held =
        watches_.emplace(process.pid(), Watch{process.start(), ++serial_, {id}}).first;
    const Error refused =
        Change(queue_, process.pid(), EVFILT_PROC, EV_ADD | EV_ONESHOT, NOTE_EXIT, serial_);
    // The kernel attaches to whichever process has the PID, so check its identity afterwards.
    bool exited = false;
    const Error unknown = process.HasExited(exited);
    if (!refused && !unknown && !exited) return {};

    Detach(held);
    if (unknown) return unknown;
    if (exited) return Announce({id});
    // The kernel says ESRCH from early in an exit, while the process still holds its files.
    return refused.code == ESRCH ? Error{EAGAIN, "kevent", "the process is exiting"} : refused;
  }

  void Detach(Watches::iterator held) {
    // Fails if the event has been delivered, or the attachment was refused.
    (void)Change(queue_, held->first, EVFILT_PROC, EV_DELETE, 0);
    watches_.erase(held);
  }

  // Has Wait() report exits that no event will.
  Error Announce(const std::vector<uint32_t>& ids) {
    if (Error error = Wake()) return error;
    exited_.insert(ids.begin(), ids.end());
    return {};
  }

  Error Wake() { return Change(queue_, kWakeIdent, EVFILT_USER, 0, NOTE_TRIGGER); }

  const Fd queue_;
  std::mutex mutex_;  // guards the rest
  Watches watches_;
  std::set<uint32_t> exited_;
  uintptr_t serial_ = 0;
};

}  // namespace

Error OpenExitQueue(std::unique_ptr<ExitQueue>& queue) {
  Fd fd(kqueue());
  if (!fd) return {errno, "kqueue"};
  // No child inherits a kqueue, so there is no race here.
  if (fcntl(fd.get(), F_SETFD, FD_CLOEXEC) != 0) return {errno, "fcntl"};
  if (Error error = Change(fd, kWakeIdent, EVFILT_USER, EV_ADD | EV_CLEAR, 0)) return error;
  queue = std::make_unique<KqueueExitQueue>(std::move(fd));
  return {};
}

}  // namespace proctable
