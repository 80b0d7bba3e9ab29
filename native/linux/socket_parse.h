// Parsers for the kernel's two lists of sockets. They make no system calls, and trust nothing about
// their input.
#ifndef PROCTABLE_LINUX_SOCKET_PARSE_H_
#define PROCTABLE_LINUX_SOCKET_PARSE_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "listeners.h"

namespace proctable {

struct Socket {
  Listener listener;
  uint64_t inode = 0;  // by which descriptors name it; 0 for a socket of the kernel's own
  uint32_t uid = 0;    // of whoever made it
  bool listens = false;
};

// The kernel's number for the state of a listening socket: TCP_LISTEN, or TCP_CLOSE for UDP. UDP
// borrows TCP's states, and counts as closed until it is connected to one peer.
constexpr unsigned ListeningState(Protocol protocol) { return protocol == kTcp ? 10 : 7; }

enum class DiagReply { kMore, kDone, kFailed };

// Appends the sockets in one datagram of a sock_diag dump.
DiagReply ParseDiagReply(std::string_view reply, Protocol protocol, std::vector<Socket>& sockets);

// Appends the sockets in /proc/net/tcp, tcp6, udp or udp6. False if it is malformed.
bool ParseSocketTable(std::string_view text, Protocol protocol, std::vector<Socket>& sockets);

// The inode in a descriptor's link, "socket:[1234]". 0 for any other link.
uint64_t ParseSocketLink(std::string_view link);

}  // namespace proctable

#endif  // PROCTABLE_LINUX_SOCKET_PARSE_H_
