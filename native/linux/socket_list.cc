#include "linux/socket_list.h"

// The C library's network headers must come before the kernel's.
#include <netinet/in.h>
#include <sys/socket.h>
//
#include <linux/inet_diag.h>

#include <set>
#include <string>
#include <tuple>

#include "heap_sort.h"
#include "linux/diag.h"

namespace proctable {
namespace {

// Every state of a socket that a process can hold: not SYN_RECV, TIME_WAIT or NEW_SYN_RECV. From
// Linux 6.8 this includes a TCP socket that is bound but neither listening nor connected. Older
// kernels list those nowhere.
constexpr uint32_t kHeldStates = ~(1u << 3 | 1u << 6 | 1u << 12);

// sock_diag visits only the listening sockets, whereas /proc/net/tcp visits every connection, and
// every empty bucket of a table sized for the machine's memory. False if it is missing or refused.
bool AskDiag(const ListenerQuery& query, Protocol protocol, int family,
             std::vector<Socket>& sockets) {
  inet_diag_req_v2 request{};
  request.sdiag_family = family;
  request.sdiag_protocol = protocol == kTcp ? IPPROTO_TCP : IPPROTO_UDP;
  request.idiag_states = query.any_state ? kHeldStates : 1u << ListeningState(protocol);
  request.id.idiag_sport = htons(query.port);
  return !DumpSockets(&request, sizeof request, [&](std::string_view page) {
    return ParseDiagReply(page, protocol, sockets);
  });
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

Error AppendSockets(const Procfs& proc, const ListenerQuery& query, Protocol protocol, int family,
                    std::vector<Socket>& sockets) {
  std::set<std::tuple<uint64_t, uint16_t, std::string>>
      seen;  // the kernel's sockets all have inode 0
  for (int listings = 0; listings < kMaxListings; listings++) {
    std::vector<Socket> listed;
    if (!AskDiag(query, protocol, family, listed)) {
      listed.clear();
      if (Error error = ReadSocketTable(proc, protocol, family, listed)) return error;
    }
    const size_t before = sockets.size();
    for (const Socket& socket : listed) {
      const Listener& it = socket.listener;
      const bool counts = query.any_state ? socket.inode != 0 : socket.listens;
      if (counts && query.Wants(it) && seen.emplace(socket.inode, it.port, it.address).second) {
        sockets.push_back(socket);
      }
    }
    if (listed.empty() || (listings > 0 && sockets.size() == before)) break;
  }
  return {};
}

}  // namespace

Error ListSockets(const Procfs& proc, const ListenerQuery& query, std::vector<Socket>& sockets) {
  sockets.clear();
  for (const Protocol protocol : {kTcp, kUdp}) {
    if (!(query.protocols & protocol)) continue;
    for (const int family : {AF_INET, AF_INET6}) {
      if (Error error = AppendSockets(proc, query, protocol, family, sockets)) return error;
    }
  }
  HeapSort(sockets.begin(), sockets.end(),
           [](const Socket& a, const Socket& b) { return a.inode < b.inode; });
  return {};
}

Error ListOpenSockets(const ListenerQuery& query, std::vector<Listener>& sockets) {
  Procfs proc;
  if (Error error = proc.Open()) return error;
  std::vector<Socket> listed;
  if (Error error = ListSockets(proc, query, listed)) return error;
  for (Socket& socket : listed) sockets.push_back(std::move(socket.listener));
  return {};
}

}  // namespace proctable
