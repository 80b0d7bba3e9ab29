#include "glue/reception.h"

#ifndef _WIN32

#include <poll.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <algorithm>
#include <system_error>

#include "posix/local_socket.h"
#include "posix/socket_pair.h"

namespace proctable {
namespace {

constexpr int kPauseAfterFailureMs = 10;
// A stand-in that is stopped in the middle of a long request must not hold us for ever.
constexpr timeval kLongestSend = {5, 0};
// How many connections may wait without a ticket, in addition to one for each open offer.
constexpr size_t kSpareVisitors = 8;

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
  for (bool is_open = true; is_open;) {
    try {
      is_open = Attend();
    } catch (const std::bad_alloc&) {
      poll(nullptr, 0, kPauseAfterFailureMs);
    }
  }
}

// Waits for one round of events. False when it is time to stop.
bool Reception::Attend() {
  std::vector<pollfd> events;
  for (const Visitor& visitor : visitors_) events.push_back({visitor.socket.get(), POLLIN, 0});
  events.push_back({listener_.get(), POLLIN, 0});
  events.push_back({stopped_.get(), POLLIN, 0});
  if (poll(events.data(), static_cast<nfds_t>(events.size()), -1) < 0) {
    poll(nullptr, 0, kPauseAfterFailureMs);
    return true;
  }
  if (events.back().revents) return false;

  const bool has_caller = events[visitors_.size()].revents != 0;
  for (size_t i = visitors_.size(); i-- > 0;) {
    if (events[i].revents) Serve(Remove(visitors_.begin() + static_cast<ptrdiff_t>(i)));
  }
  if (!has_caller) return true;
  Fd socket;
  if (const Error error = Accept(listener_, socket); !error) {
    Admit(std::move(socket));
  } else if (error.code != EAGAIN && error.code != ECONNABORTED) {
    poll(nullptr, 0, kPauseAfterFailureMs);  // for a descriptor to come free
  }
  return true;
}

// Keeps the connection of a child of ours until it presents a ticket, however long that takes. A
// real stand-in has one connection and one offer. So a child's earlier connection, and the oldest
// ones beyond the number of offers, are served or closed at once, which bounds the descriptors that
// we hold.
void Reception::Admit(Fd socket) {
  const Pid peer = PeerOf(socket);
  // gVisor names the caller as the peer of every socket, and then the peer cannot be checked.
  const bool is_named = peer != getpid();
  if (is_named && !IsOurChild(peer)) return;
  const auto earlier = std::find_if(visitors_.begin(), visitors_.end(),
                                    [&](const Visitor& visitor) { return visitor.pid == peer; });
  if (is_named && earlier != visitors_.end()) Serve(Remove(earlier));
  visitors_.push_back({peer, std::move(socket)});
  while (visitors_.size() > CountOffers() + kSpareVisitors) Serve(Remove(visitors_.begin()));
}

Fd Reception::Remove(std::vector<Visitor>::iterator visitor) {
  Fd socket = std::move(visitor->socket);
  visitors_.erase(visitor);
  return socket;
}

size_t Reception::CountOffers() {
  const std::lock_guard<std::mutex> lock(mutex_);
  return offers_.size();
}

// Sends the request that the visitor's ticket stands for. Without a valid ticket the socket is
// closed unanswered. A stand-in whose ticket had not arrived yet connects again.
void Reception::Serve(Fd visitor) {
  Ticket ticket = 0;
  if (recv(visitor.get(), &ticket, sizeof ticket, MSG_DONTWAIT) != sizeof ticket) return;
  setsockopt(visitor.get(), SOL_SOCKET, SO_SNDTIMEO, &kLongestSend, sizeof kLongestSend);

  const std::lock_guard<std::mutex> lock(mutex_);
  const auto offer = offers_.extract(ticket);
  if (!offer) return;
  const Fd& socket = arrivals_[ticket] = std::move(visitor);
  // Notify before sending. Once the stand-in has its request it may run and exit at any moment, and
  // the program must learn of its arrival before it learns of its exit.
  notify_();
  if (!SendAll(socket, offer.mapped())) shutdown(socket.get(), SHUT_RDWR);
}

}  // namespace proctable

#endif
