#include "keeper/channel.h"

#include <sys/socket.h>

#include "posix/local_socket.h"

namespace proctable {

void Send(const Fd& socket, const std::vector<Report>& reports) {
  SendAll(socket, {reinterpret_cast<const char*>(reports.data()), reports.size() * sizeof(Report)});
}

bool Channel::TakeOrders(const Obey& obey) {
  while (socket_) {
    char text[4096];
    const ssize_t size = recv(socket_.get(), text, sizeof text, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) break;
    if (size <= 0) {
      socket_.Close();
      unsent_.clear();
      return false;
    }
    for (const char c : std::string_view(text, static_cast<size_t>(size))) {
      if (c >= '0' && c <= '9') {
        numbers_[is_at_second_] = numbers_[is_at_second_] * 10 + static_cast<uint64_t>(c - '0');
      } else if (!(is_at_second_ = c == ',')) {
        obey(static_cast<Order>(c), numbers_[0], numbers_[1]);
        numbers_[0] = numbers_[1] = 0;
      }
    }
  }
  return true;
}

void Channel::Post(Report report) {
  if (socket_) unsent_.append(reinterpret_cast<const char*>(&report), sizeof report);
}

void Channel::Flush() {
  if (unsent_.empty()) return;
  const ssize_t size = send(fd(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (size > 0) unsent_.erase(0, static_cast<size_t>(size));
}

void Channel::FlushAll() { SendAll(socket_, unsent_); }

}  // namespace proctable
