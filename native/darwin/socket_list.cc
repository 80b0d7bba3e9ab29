#include "darwin/socket_list.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <string>

#include "darwin/xnu.h"
#include "posix/fd.h"

namespace proctable {
namespace {

constexpr int kMaxRefetches = 8;

Error FetchSockets(Protocol protocol, std::vector<Endpoint>& endpoints) {
  const char* const name = protocol == kTcp ? "net.inet.tcp.pcblist_n" : "net.inet.udp.pcblist_n";
  std::string reply;
  for (int refetches = 0;; ++refetches) {
    size_t size = 0;
    if (sysctlbyname(name, nullptr, &size, nullptr, 0) != 0) return {errno, "sysctl"};
    reply.resize(size += size / 4 * refetches);
    if (sysctlbyname(name, reply.data(), &size, nullptr, 0) == 0) {
      if (ParsePcbList({reply.data(), size}, protocol, endpoints)) return {};
      return {EIO, "sysctl"};
    }
    if (errno != ENOMEM || refetches == kMaxRefetches) return {errno, "sysctl"};
  }
}

// EADDRINUSE if the port is taken.
Error TryToBind(Protocol protocol, int family, uint16_t port) {
  const Fd probe(socket(family, protocol == kTcp ? SOCK_STREAM : SOCK_DGRAM, 0));
  if (!probe) return errno == EAFNOSUPPORT ? Error{} : Error{errno, "socket"};
  fcntl(probe.get(), F_SETFD, FD_CLOEXEC);
  // Without SO_REUSEADDR, a connection that a dead server left in TIME_WAIT would make the port
  // look taken. The kernel still refuses a port that another user holds, at whatever address.
  const int on = 1;
  if (protocol == kTcp) setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);

  sockaddr_in any4{};
  any4.sin_family = AF_INET;
  any4.sin_port = htons(port);
  sockaddr_in6 any6{};
  any6.sin6_family = AF_INET6;
  any6.sin6_port = htons(port);
  const int result = family == AF_INET
                         ? bind(probe.get(), reinterpret_cast<sockaddr*>(&any4), sizeof any4)
                         : bind(probe.get(), reinterpret_cast<sockaddr*>(&any6), sizeof any6);
  if (result == 0) return {};
  return {errno, "bind", "the system neither lists its sockets nor lets the port be tried"};
}

}  // namespace

Error ListSockets(const ListenerQuery& query, SocketList& list) {
  list = {};
  // Fetch both lists, whatever the query. Seeing another user's socket proves that the kernel has
  // not filtered them, and only UDP is sure to have one: mDNSResponder's.
  std::vector<Endpoint> endpoints;
  for (const Protocol protocol : {kTcp, kUdp}) {
    if (Error error = FetchSockets(protocol, endpoints))
      return error.code == ENOMEM ? error : Error{};
  }
  const uid_t user = geteuid();
  const Pid self = getpid();
  for (const Endpoint& endpoint : endpoints) {
    if (query.any_state ? !endpoint.IsOpen() : !endpoint.IsListening()) continue;
    const bool is_flow = endpoint.IsFlow();
    if (!is_flow && endpoint.uid != user && endpoint.last_pid != self) list.is_whole = true;
    if (!query.Wants(endpoint.ToListener())) continue;
    (is_flow ? list.flows : list.listening).push_back(endpoint);
  }
  return {};
}

Error ListOpenSockets(const ListenerQuery& query, std::vector<Listener>& sockets) {
  SocketList list;
  if (Error error = ListSockets(query, list)) return error;
  for (const auto* endpoints : {&list.listening, &list.flows}) {
    for (const Endpoint& endpoint : *endpoints) sockets.push_back(endpoint.ToListener());
  }
  return {};
}

Error ProbePort(const ListenerQuery& query, std::vector<Listener>& sockets) {
  for (const Protocol protocol : {kTcp, kUdp}) {
    if (!(query.protocols & protocol)) continue;
    for (const int family : {AF_INET, AF_INET6}) {
      const Error error = TryToBind(protocol, family, query.port);
      if (!error) continue;
      if (error.code != EADDRINUSE) return error;
      sockets.push_back(
          {protocol, family == AF_INET ? "0.0.0.0" : "::", query.port, {}, family == AF_INET6});
      break;
    }
  }
  return {};
}

}  // namespace proctable
