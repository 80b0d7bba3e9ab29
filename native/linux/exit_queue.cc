#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <iterator>

#include "backend.h"
#include "linux/pidfd.h"
#include "linux/process.h"

namespace proctable {
namespace {

constexpr uint32_t kInterruptId = 0;

class EpollQueue final : public ExitQueue {
 public:
  Error Open() {
    epoll_ = Fd(epoll_create1(EPOLL_CLOEXEC));
    if (!epoll_) return {errno, "epoll_create1"};
    interrupt_ = Fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (!interrupt_) return {errno, "eventfd"};
    if (!MayHold(interrupt_.get())) return {EMFILE, "eventfd"};
    return Watch(interrupt_.get(), EPOLLIN, kInterruptId);
  }

  Error Add(Process& process, uint32_t id) override {
    if (!process.IsHeld()) return {ENOTSUP, "epoll_ctl"};
    return Watch(static_cast<LinuxProcess&>(process).pidfd(), EPOLLIN | EPOLLONESHOT, id);
  }

  // Closing would not do: a child between fork and exec shares the file, and keeps it in the set.
  void Remove(Process& process, uint32_t /*id*/) override {
    epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, static_cast<LinuxProcess&>(process).pidfd(), nullptr);
  }

  Error Wait(std::vector<uint32_t>& ids) override {
    epoll_event events[256];
    const int count =
        RetryOnEintr([&] { return epoll_wait(epoll_.get(), events, std::size(events), -1); });
    if (count < 0) return {errno, "epoll_wait"};
    for (int i = 0; i < count; i++) {
      const uint32_t id = events[i].data.u32;
      eventfd_t ignored;
      if (id == kInterruptId) {
        eventfd_read(interrupt_.get(), &ignored);
      } else {
        ids.push_back(id);
      }
    }
    return {};
  }

  void Interrupt() override {
    RetryOnEintr([&] { return eventfd_write(interrupt_.get(), 1); });
  }

 private:
  Error Watch(int fd, uint32_t events, uint32_t id) {
    epoll_event event{};
    event.events = events;
    event.data.u32 = id;
    if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) < 0) return {errno, "epoll_ctl"};
    return {};
  }

  Fd epoll_;
  Fd interrupt_;
};

}  // namespace

Error OpenExitQueue(std::unique_ptr<ExitQueue>& queue) {
  auto opened = std::make_unique<EpollQueue>();
  if (Error error = opened->Open()) return error;
  queue = std::move(opened);
  return {};
}

}  // namespace proctable
