#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <map>
#include <mutex>

#include "backend.h"
#include "linux/pidfd.h"
#include "linux/process.h"
#include "linux/zombie_probe.h"

namespace proctable {
namespace {

constexpr uint32_t kInterruptId = 0;
constexpr size_t kMostAtOnce = 256;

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
    const auto& held = static_cast<LinuxProcess&>(process);
    const std::lock_guard<std::mutex> lock(mutex_);
    unreported_.emplace(id, held.probe());
    const Error error = Watch(held.pidfd(), EPOLLIN | EPOLLONESHOT, id);
    if (error) unreported_.erase(id);
    return error;
  }

  // Closing the pidfd would not remove it from the epoll set while a child of ours, between its
  // fork and its exec, still shares the file.
  void Remove(Process& process, uint32_t id) override {
    Forget(id);
    epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, static_cast<LinuxProcess&>(process).pidfd(), nullptr);
  }

  Error Wait(std::vector<uint32_t>& ids) override {
    epoll_event events[kMostAtOnce];
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(probe_at_ - Clock::now());
    const int timeout = std::max(static_cast<int>(left.count()), 0);
    const int count = epoll_wait(epoll_.get(), events, std::size(events), timeout);
    if (count < 0 && errno != EINTR) return {errno, "epoll_wait"};
    for (int i = 0; i < count; i++) {
      const uint32_t id = events[i].data.u32;
      eventfd_t ignored;
      if (id == kInterruptId) {
        eventfd_read(interrupt_.get(), &ignored);
      } else if (Forget(id)) {
        ids.push_back(id);
      }
    }
    if (Clock::now() >= probe_at_) ProbeAll(ids);
    return {};
  }

  void Interrupt() override {
    RetryOnEintr([&] { return eventfd_write(interrupt_.get(), 1); });
  }

 private:
  using Clock = std::chrono::steady_clock;

  // False if `id` has been reported or removed already.
  bool Forget(uint32_t id) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return unreported_.erase(id) > 0;
  }

  // The lock is not held during a probe, so that Add() and Remove() never wait for /proc.
  void ProbeAll(std::vector<uint32_t>& ids) {
    probe_at_ = Clock::now() + kZombieProbeInterval;
    std::unique_lock<std::mutex> lock(mutex_);
    for (auto next = unreported_.begin(); next != unreported_.end() && ids.size() < kMostAtOnce;) {
      auto [id, probe] = *next;
      lock.unlock();
      if (probe.IsZombie() && Forget(id)) ids.push_back(id);
      lock.lock();
      next = unreported_.lower_bound(id);
      if (next != unreported_.end() && next->first == id) next++->second = probe;
    }
  }

  Error Watch(int fd, uint32_t events, uint32_t id) {
    epoll_event event{};
    event.events = events;
    event.data.u32 = id;
    if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) < 0) return {errno, "epoll_ctl"};
    return {};
  }

  Fd epoll_;
  Fd interrupt_;
  Clock::time_point probe_at_ = Clock::now() + kZombieProbeInterval;
  std::mutex mutex_;
  std::map<uint32_t, ZombieProbe> unreported_;
};

}  // namespace

Error OpenExitQueue(std::unique_ptr<ExitQueue>& queue) {
  auto opened = std::make_unique<EpollQueue>();
  if (Error error = opened->Open()) return error;
  queue = std::move(opened);
  return {};
}

}  // namespace proctable
