#include "posix/local_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

namespace proctable {
namespace {

#ifdef __linux__
// Any user can connect to an abstract address, and a long queue would let one put thousands of
// connections ahead of a stand-in. With a short queue the rest sleep in connect(), so each of their
// threads delays the stand-in by only one place.
constexpr int kQueueLength = 4;
#else
constexpr int kQueueLength = SOMAXCONN;  // a full queue refuses the caller
#endif

// Opens a socket, and has `call` bind or connect it to the address.
Error Open(const std::string& address, int (*call)(int, const sockaddr*, socklen_t),
           const char* name, Fd& opened) {
  sockaddr_un place = {};
  if (address.size() >= sizeof place.sun_path) return {ENAMETOOLONG, name};
  place.sun_family = AF_UNIX;
  address.copy(place.sun_path, address.size());
  if (place.sun_path[0] == '@') place.sun_path[0] = '\0';
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + address.size());

#ifdef SOCK_CLOEXEC
  opened = Fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
#else
  opened = Fd(socket(AF_UNIX, SOCK_STREAM, 0));
  if (opened) fcntl(opened.get(), F_SETFD, FD_CLOEXEC);
#endif
  if (!opened) return {errno, "socket"};
  if (call(opened.get(), reinterpret_cast<const sockaddr*>(&place), size) < 0) return {errno, name};
  return {};
}

}  // namespace

Error Listen(const std::string& address, Fd& listener) {
  if (Error error = Open(address, bind, "bind", listener)) return error;
  fcntl(listener.get(), F_SETFL, O_NONBLOCK);
  return listen(listener.get(), kQueueLength) < 0 ? Error{errno, "listen"} : Error{};
}

Error Accept(const Fd& listener, Fd& socket) {
#ifdef SOCK_CLOEXEC
  socket = Fd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
#else
  socket = Fd(accept(listener.get(), nullptr, nullptr));
  if (socket) {
    fcntl(socket.get(), F_SETFD, FD_CLOEXEC);
    fcntl(socket.get(), F_SETFL, 0);  // macOS passes on the listener's O_NONBLOCK
  }
#endif
  return socket ? Error{} : Error{errno, "accept"};
}

Error Connect(const std::string& address, Fd& socket) {
  return Open(address, connect, "connect", socket);
}

Pid PeerOf(const Fd& socket) {
#ifdef __APPLE__
  Pid pid = 0;
  socklen_t size = sizeof pid;
  return getsockopt(socket.get(), SOL_LOCAL, LOCAL_PEERPID, &pid, &size) == 0 ? pid : 0;
#else
  ucred peer = {};
  socklen_t size = sizeof peer;
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
#endif
}

bool SendAll(const Fd& socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size =
        RetryOnEintr([&] { return send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL); });
    if (size < 0) return false;
    bytes.remove_prefix(static_cast<size_t>(size));
  }
  return true;
}

}  // namespace proctable
