// What macOS tells of sockets without a look at any process.
#ifndef PROCTABLE_DARWIN_SOCKET_LIST_H_
#define PROCTABLE_DARWIN_SOCKET_LIST_H_

#include <vector>

#include "darwin/pcb_list.h"
#include "listeners.h"

namespace proctable {

struct SocketList {
  std::vector<Endpoint> listening, flows;  // those that the query asks for
  // False if it may lack some. From macOS 27 the kernel lists only the caller's own sockets, unless
  // that is root, and a sandbox may refuse the list altogether.
  bool is_whole = false;
};

Error ListSockets(const ListenerQuery& query, SocketList& list);

// Tests whether the port is taken, for when the list is not whole. It binds the port for a moment,
// without listening. For each protocol in which that fails, it appends a listener with the wildcard
// address and no holder.
Error ProbePort(const ListenerQuery& query, std::vector<Listener>& sockets);

}  // namespace proctable

#endif  // PROCTABLE_DARWIN_SOCKET_LIST_H_
