// Who holds a socket. The kernel's list names only the last process to use each, which may be dead
// or one of several, so every process's descriptors are searched.
#include "listeners.h"

#include <netinet/in.h>
#include <sys/proc_info.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <map>
#include <utility>

#include "darwin/descriptors.h"
#include "darwin/kinfo.h"
#include "darwin/socket_list.h"
#include "darwin/xnu.h"

namespace proctable {
namespace {

// The tests compile against an imitation of the SDK. These checks keep both to the same layout.
static_assert(sizeof(socket_fdinfo) == 792);
static_assert(offsetof(socket_fdinfo, psi.soi_protocol) == 180);
static_assert(offsetof(socket_fdinfo, psi.soi_kind) == 256);
static_assert(offsetof(socket_fdinfo, psi.soi_proto.pri_in.insi_lport) == 268);
static_assert(offsetof(socket_fdinfo, psi.soi_proto.pri_in.insi_gencnt) == 272);
static_assert(offsetof(socket_fdinfo, psi.soi_proto.pri_in.insi_vflag) == 288);
static_assert(offsetof(socket_fdinfo, psi.soi_proto.pri_in.insi_laddr) == 312);
static_assert(offsetof(socket_fdinfo, psi.soi_proto.pri_tcp.tcpsi_state) == 344);

using SocketId = std::pair<Protocol, uint64_t>;
using Sockets = std::map<SocketId, Listener>;

Listener& Insert(Sockets& sockets, const Endpoint& endpoint) {
  const SocketId id{endpoint.protocol, endpoint.generation};
  return sockets.try_emplace(id, endpoint.ToListener()).first->second;
}

// False for a socket that is neither TCP nor UDP.
bool ToEndpoint(const socket_info& info, Endpoint& endpoint) {
  const bool is_tcp = info.soi_kind == SOCKINFO_TCP;
  if (!is_tcp && (info.soi_kind != SOCKINFO_IN || info.soi_protocol != IPPROTO_UDP)) return false;
  const in_sockinfo& in = is_tcp ? info.soi_proto.pri_tcp.tcpsi_ini : info.soi_proto.pri_in;
  endpoint.protocol = is_tcp ? kTcp : kUdp;
  endpoint.generation = in.insi_gencnt;
  endpoint.local_port = static_cast<uint16_t>(in.insi_lport);
  endpoint.foreign_port = static_cast<uint16_t>(in.insi_fport);
  endpoint.versions = in.insi_vflag;
  std::memcpy(endpoint.address, &in.insi_laddr, sizeof endpoint.address);
  if (is_tcp) endpoint.tcp_state = info.soi_proto.pri_tcp.tcpsi_state;
  return true;
}

Error ReadHeld(const ListenerQuery& query, Pid pid, std::vector<Endpoint>& held) {
  std::vector<proc_fdinfo> descriptors;
  if (Error error = ListDescriptors(pid, descriptors)) return error;
  for (const proc_fdinfo& descriptor : descriptors) {
    if (descriptor.proc_fdtype != PROX_FDTYPE_SOCKET) continue;
    socket_fdinfo info;
    const Error error = ReadDescriptorInfo(pid, descriptor.proc_fd, PROC_PIDFDSOCKETINFO, info);
    if (error.code == EBADF || error.code == ENOTSOCK) continue;  // closed since it was listed
    if (error) return error;
    Endpoint endpoint;
    if (ToEndpoint(info.psi, endpoint) && endpoint.IsListening() &&
        query.Wants(endpoint.ToListener())) {
      held.push_back(endpoint);
    }
  }
  return {};
}

// The rows were read before the descriptors are. The caller of ReadListeners() reads each holder
// again, and if it still has this start time, then the descriptors were its own.
Error Search(const ListenerQuery& query, const std::vector<Row>& rows, Sockets& sockets,
             std::vector<Pid>& withheld) {
  for (const Row& row : rows) {
    if (row.state == State::kZombie) continue;
    std::vector<Endpoint> held;
    const Error error = ReadHeld(query, row.pid, held);
    if (error.code == ENOMEM) return error;
    if (error && error.code != ESRCH) withheld.push_back(row.pid);
    for (const Endpoint& endpoint : held) Insert(sockets, endpoint).Add({row.pid, row.start});
  }
  return {};
}

// A socket that has no holder may have been closed since it was listed, or have gone to a child
// whose parent exited during the search, as a daemon's does.
Error LookAgain(const ListenerQuery& query, const std::vector<Row>& searched, Sockets& sockets,
                std::vector<Pid>& withheld) {
  std::vector<Row> rows;
  if (Error error = ReadGroupRows(kEveryGroup, 0, rows)) return error;
  const auto is_old = [&](const Row& row) { return FindRow(searched, row.pid) != nullptr; };
  rows.erase(std::remove_if(rows.begin(), rows.end(), is_old), rows.end());
  if (Error error = Search(query, rows, sockets, withheld)) return error;

  SocketList list;
  if (Error error = ListSockets(query, list); error || !list.is_whole) return error;
  Sockets open;
  for (const Endpoint& endpoint : list.listening) Insert(open, endpoint);
  for (auto at = sockets.begin(); at != sockets.end();) {
    at = at->second.holders.empty() && !open.count(at->first) ? sockets.erase(at) : std::next(at);
  }
  return {};
}

// The socket list names a flow's owner only by PID, which may be reused. So the order is: read the
// rows, read the list again here, and let the caller check each holder's start time. If that is
// unchanged, the row's process had the PID when the list was made.
Error AddFlows(const ListenerQuery& query, const std::vector<Row>& rows,
               std::vector<Listener>& listeners) {
  SocketList list;
  if (Error error = ListSockets(query, list)) return error;
  for (const Endpoint& flow : list.flows) {
    Listener& listener = listeners.emplace_back(flow.ToListener());
    if (const Row* owner = FindRow(rows, flow.last_pid)) listener.Add({owner->pid, owner->start});
  }
  return {};
}

}  // namespace

Error ReadListeners(const ListenerQuery& query, Listeners& found) {
  SocketList list;
  if (Error error = ListSockets(query, list)) return error;
  if (list.is_whole && list.listening.empty() && list.flows.empty()) return {};
  Sockets sockets;
  for (const Endpoint& endpoint : list.listening) Insert(sockets, endpoint);

  const bool everyone = query.among.empty();
  std::vector<Row> rows;
  if (Error error = everyone ? ReadGroupRows(kEveryGroup, kUid, rows)
                             : ReadPidRows(query.among, kUid, rows)) {
    return error;
  }
  if (Error error = Search(query, rows, sockets, found.withheld)) return error;
  const auto is_unheld = [](const auto& entry) { return entry.second.holders.empty(); };
  if (everyone && list.is_whole && std::any_of(sockets.begin(), sockets.end(), is_unheld)) {
    if (Error error = LookAgain(query, rows, sockets, found.withheld)) return error;
  }

  for (auto& entry : sockets) found.sockets.push_back(std::move(entry.second));
  if (Error error = list.flows.empty() ? Error{} : AddFlows(query, rows, found.sockets))
    return error;
  if (list.is_whole && found.sockets.empty()) found.withheld.clear();  // all have closed meanwhile
  // Only a process that refused the search can hold a socket that is still unknown.
  if (list.is_whole || query.port == 0 || !found.sockets.empty() || found.withheld.empty())
    return {};
  if (Error error = ProbePort(query, found.sockets); error || !found.sockets.empty()) return error;
  // The port could be bound, so no other user holds it. But SO_REUSEADDR lets the probe share a
  // port with a socket of our own user, so that user's withheld processes stay suspects.
  const auto is_cleared = [&](Pid pid) { return FindRow(rows, pid)->uid != geteuid(); };
  std::vector<Pid>& withheld = found.withheld;
  withheld.erase(std::remove_if(withheld.begin(), withheld.end(), is_cleared), withheld.end());
  return {};
}

}  // namespace proctable
