#include "linux/socket_list.h"

// The C library's network headers must come before the kernel's.
#include <netinet/in.h>
#include <sys/socket.h>
//
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

#include <algorithm>
#include <string>

namespace proctable {
namespace {

// The kernel puts no more than this in one datagram of a dump.
constexpr size_t kLargestReply = 32 * 1024;

// sock_diag visits only the listening sockets, whereas /proc/net/tcp visits every connection, and
// every empty bucket of a table sized for the machine's memory. False if it is missing or refused.
bool AskDiag(Protocol protocol, int family, uint16_t port, std::vector<Socket>& sockets) {
  const Fd diag(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!diag) return false;
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{};
  request.header.nlmsg_len = sizeof request;
  request.header.nlmsg_type = SOCK_DIAG_BY_FAMILY;
  request.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
  request.body.sdiag_family = family;
  request.body.sdiag_protocol = protocol == kTcp ? IPPROTO_TCP : IPPROTO_UDP;
  request.body.idiag_states = 1u << ListeningState(protocol);
  request.body.id.idiag_sport = htons(port);
  if (RetryOnEintr([&] { return send(diag.get(), &request, sizeof request, 0); }) < 0) return false;

  std::string reply(kLargestReply, '\0');
  for (;;) {
    // The kernel writes each datagram during the call before, so there is never a reason to wait.
    const ssize_t size = RetryOnEintr(
        [&] { return recv(diag.get(), reply.data(), reply.size(), MSG_DONTWAIT | MSG_TRUNC); });
    if (size < 0 || static_cast<size_t>(size) > reply.size()) return false;
    const DiagReply parsed =
        ParseDiagReply({reply.data(), static_cast<size_t>(size)}, protocol, sockets);
    if (parsed != DiagReply::kMore) return parsed == DiagReply::kDone;
  }
}

Error ReadSocketTable(const Procfs& proc, Protocol protocol, int family,
                      std::vector<Socket>& sockets) {
  std::string path = protocol == kTcp ? "self/net/tcp" : "self/net/udp";
  if (family == AF_INET6) path += '6';
  std::string text;
  if (Error error = ReadFile(proc.fd(), path.c_str(), text)) {
    if (error.code == ENOENT && family == AF_INET6) return {};  // a kernel without IPv6
    if (!IsShortage(error)) error.detail = "the system will not list its sockets";
    return error;
  }
  if (ParseSocketTable(text, protocol, sockets)) return {};
  return {EPROTO, "read", "the list of sockets in /proc/net has an unknown form"};
}

}  // namespace

Error ListSockets(const Procfs& proc, const ListenerQuery& query, std::vector<Socket>& sockets) {
  sockets.clear();
  for (const Protocol protocol : {kTcp, kUdp}) {
    if (!(query.protocols & protocol)) continue;
    for (const int family : {AF_INET, AF_INET6}) {
      const size_t before = sockets.size();
      if (AskDiag(protocol, family, query.port, sockets)) continue;
      sockets.resize(before);
      if (Error error = ReadSocketTable(proc, protocol, family, sockets)) return error;
    }
  }
  const auto unwanted = [&](const Socket& socket) { return !query.Wants(socket.listener); };
  sockets.erase(std::remove_if(sockets.begin(), sockets.end(), unwanted), sockets.end());

  // A list that changes between two of its pages may show a socket on both.
  std::sort(sockets.begin(), sockets.end(),
            [](const Socket& a, const Socket& b) { return a.inode < b.inode; });
  const auto same = [](const Socket& a, const Socket& b) { return a.inode && a.inode == b.inode; };
  sockets.erase(std::unique(sockets.begin(), sockets.end(), same), sockets.end());
  return {};
}

}  // namespace proctable
