#include "glue/reception.h"

#ifndef _WIN32

#include <poll.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <system_error>

#include "posix/local_socket.h"
#include "posix/socket_pair.h"

namespace proctable {
namespace {

constexpr int kPauseAfterFailureMs = 10;
// A stand-in that is stopped in the middle of a long request must not hold us for ever.
constexpr timeval kLongestSend = {5, 0};

// With WNOWAIT this takes no exit status from libuv.
bool IsOurChild(Pid pid) {
  siginfo_t info;
  return pid > 0 && waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace

Reception::~Reception() {
  if (!thread_.joinable()) return;
  shutdown(stop_.get(), SHUT_RDWR);
  thread_.join();
}

Error Reception::Open(const std::string& address) {
  if (Error error = OpenSocketPair(stop_, stopped_)) return error;
  if (Error error = Listen(address, listener_)) return error;
  try {
    thread_ = std::thread(&Reception::Run, this);
  } catch (const std::system_error&) {
    return {EAGAIN, "pthread_create"};
  }
  return {};
}

void Reception::Offer(Ticket ticket, std::string request) {
  const std::lock_guard<std::mutex> lock(mutex_);
  offers_.emplace(ticket, std::move(request));
}

Fd Reception::Close(Ticket ticket) {
  const std::lock_guard<std::mutex> lock(mutex_);
  offers_.erase(ticket);
  auto arrival = arrivals_.extract(ticket);
  return arrival ? std::move(arrival.mapped()) : Fd();
}

std::vector<Ticket> Reception::Arrivals() {
  const std::lock_guard<std::mutex> lock(mutex_);
  std::vector<Ticket> tickets;
  for (const auto& [ticket, socket] : arrivals_) tickets.push_back(ticket);
  return tickets;
}

void Reception::Run() {
  std::vector<Fd> visitors;  // those that have yet to present a ticket
  for (bool is_open = true; is_open;) {
    try {
      is_open = Attend(visitors);
    } catch (const std::bad_alloc&) {
      poll(nullptr, 0, kPauseAfterFailureMs);
    }
  }
}

// Waits for one round of events. False when it is time to stop.
bool Reception::Attend(std::vector<Fd>& visitors) {
  std::vector<pollfd> events;
  for (const Fd& visitor : visitors) events.push_back({visitor.get(), POLLIN, 0});
  events.push_back({listener_.get(), POLLIN, 0});
  events.push_back({stopped_.get(), POLLIN, 0});
  if (poll(events.data(), static_cast<nfds_t>(events.size()), -1) < 0) {
    poll(nullptr, 0, kPauseAfterFailureMs);
    return true;
  }
  if (events.back().revents) return false;

  const bool has_caller = events[visitors.size()].revents != 0;
  for (size_t i = visitors.size(); i-- > 0;) {
    if (!events[i].revents) continue;
    Fd visitor = std::move(visitors[i]);
    visitors.erase(visitors.begin() + static_cast<ptrdiff_t>(i));
    Serve(std::move(visitor));
  }
  if (!has_caller) return true;
  Fd visitor;
  if (Accept(listener_, visitor)) {
    poll(nullptr, 0, kPauseAfterFailureMs);  // for a descriptor to come free
  } else if (const Pid peer = PeerOf(visitor); IsOurChild(peer) || peer == getpid()) {
    visitors.push_back(std::move(visitor));
  }
  return true;
}

// Closing the socket unanswered is the refusal.
void Reception::Serve(Fd visitor) {
  Ticket ticket = 0;
  if (recv(visitor.get(), &ticket, sizeof ticket, MSG_DONTWAIT) != sizeof ticket) return;
  setsockopt(visitor.get(), SOL_SOCKET, SO_SNDTIMEO, &kLongestSend, sizeof kLongestSend);

  const std::lock_guard<std::mutex> lock(mutex_);
  const auto offer = offers_.extract(ticket);
  if (!offer) return;
  const Fd& socket = arrivals_[ticket] = std::move(visitor);
  // Before the request, so that the program hears of the arrival before it can hear of the exit.
  notify_();
  if (!SendAll(socket, offer.mapped())) shutdown(socket.get(), SHUT_RDWR);
}

}  // namespace proctable

#endif
