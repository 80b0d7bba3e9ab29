#include "linux/exit_events.h"

#include <sys/epoll.h>

#include <iterator>

#include "linux/pidfd.h"

namespace proctable {

bool ExitEvents::Hold(Pid pid) {
  Fd pidfd = OpenPidfd(pid);
  if (!pidfd) return !IsProcess(pid);
  if (!epoll_) epoll_ = Fd(epoll_create1(EPOLL_CLOEXEC));
  epoll_event event{};
  event.events = EPOLLIN | EPOLLONESHOT;
  event.data.fd = pid;
  if (!MayHold(pidfd.get()) || epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, pidfd.get(), &event) < 0) {
    return false;
  }
  held_.emplace(pid, std::move(pidfd));
  return true;
}

Error ExitEvents::TakeExited(std::vector<Pid>& pids) {
  epoll_event events[256];
  for (int count = std::size(events); epoll_ && count == std::size(events);) {
    count = RetryOnEintr([&] { return epoll_wait(epoll_.get(), events, std::size(events), 0); });
    if (count < 0) return {errno, "epoll_wait"};
    for (int i = 0; i < count; i++) {
      pids.push_back(events[i].data.fd);
      Release(pids.back());
    }
  }
  return {};
}

}  // namespace proctable
