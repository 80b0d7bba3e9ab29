#ifndef PROCTABLE_KEEPER_CHANNEL_H_
#define PROCTABLE_KEEPER_CHANNEL_H_

#include <functional>
#include <string>
#include <vector>

#include "backend.h"
#include "keeper/protocol.h"
#include "posix/fd.h"

namespace proctable {

// Blocks until the reports are sent. A failure is ignored: it means that the peer has died, which
// the next read shows.
void Send(const Fd& socket, const std::vector<Report>& reports);

// The keeper's end of its socket to the owner. Reports are queued, because an owner that is blocked
// reads nothing, and the keeper must not wait for it.
class Channel {
 public:
  using Obey = std::function<void(Order order, uint64_t first, uint64_t second)>;

  explicit Channel(Fd socket) : socket_(std::move(socket)) {}

  // False once the owner has died.
  explicit operator bool() const { return static_cast<bool>(socket_); }
  int fd() const { return socket_.get(); }

  // Calls `obey` for each order that has arrived. False if the socket has just closed, which means
  // that the owner has died.
  bool TakeOrders(const Obey& obey);

  void Post(Report report);

  // Sends what has been posted, in one write, as far as there is room.
  void Flush();
  bool is_flushed() const { return unsent_.empty(); }

  // Sends the rest, and blocks if need be.
  void FlushAll();

 private:
  Fd socket_;
  std::string unsent_;
  uint64_t numbers_[2] = {};  // of the order that is being read
  bool is_at_second_ = false;
};

}  // namespace proctable

#endif  // PROCTABLE_KEEPER_CHANNEL_H_
