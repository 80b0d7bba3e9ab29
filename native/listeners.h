// Who holds a port: the part of each back end that backend.h leaves to this file.
#ifndef PROCTABLE_LISTENERS_H_
#define PROCTABLE_LISTENERS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "backend.h"

namespace proctable {

enum Protocol : uint32_t { kTcp = 1 << 0, kUdp = 1 << 1 };

// A listening TCP socket, or a UDP socket that is bound and, where the system tells, not connected.
struct Listener {
  Protocol protocol = kTcp;
  std::string address;  // as inet_ntop() writes it
  uint16_t port = 0;
  std::vector<Holder> holders;  // in any order
  bool dual_stack = false;      // of an IPv6 socket: it takes IPv4 too, or the system does not tell

  // Adds each process once. Its descriptors are searched together, so only the last holder can be a
  // repeat.
  void Add(Holder holder) {
    if (holders.empty() || holders.back().pid != holder.pid) holders.push_back(holder);
  }
};

struct ListenerQuery {
  uint32_t protocols = kTcp | kUdp;
  uint16_t port = 0;            // 0 for any
  std::vector<Pid> among = {};  // ascending; if there are any, other holders may be left out
  bool in_background = false;
  bool any_state = false;  // not only listening sockets; for ListOpenSockets()

  bool Wants(const Listener& listener) const {
    return (protocols & listener.protocol) && (port == 0 || port == listener.port);
  }
};

struct Listeners {
  std::vector<Listener> sockets;
  std::vector<Pid> withheld;  // those whose sockets we could not see, and who may hold any
  bool hidden = false;        // the system may have left processes out without a trace
};

// The sockets of the caller's network namespace. If the system lists none, no process is read.
Error ReadListeners(const ListenerQuery& query, Listeners& found);

// Appends the sockets that a process still has open, also those that are connected or only bound.
// It seeks no holders.
Error ListOpenSockets(const ListenerQuery& query, std::vector<Listener>& sockets);

}  // namespace proctable

#endif  // PROCTABLE_LISTENERS_H_
