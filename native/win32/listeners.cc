// Windows lists every socket to every user, with the process that bound it. It does not know who
// else has a handle to one.
#include "listeners.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "win32/win32.h"
// These need the definitions above, and each other's in this order.
#include <winsock2.h>
//
#include <ws2tcpip.h>
//
#include <iphlpapi.h>

namespace proctable {
namespace {

constexpr int kMaxGrowths = 8;

// Windows has a precise clock, and one that moves only at each timer interrupt, at most 15.625 ms
// apart. It does not promise which of them dates a bind or a process, so two dates that are this
// close may be in either order.
constexpr uint64_t kClockTick = 156'250;

// Loaded at first use, so that a program that never asks about ports does not pay for them.
template <typename Function>
Function* Load(const wchar_t* library, const char* name) {
  const HMODULE module = LoadLibraryExW(library, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  if (!module) return nullptr;
  // Compilers take void (*)() as the one function type that may be cast to any other.
  return reinterpret_cast<Function*>(reinterpret_cast<void (*)()>(GetProcAddress(module, name)));
}

// Undocumented, but the only list of the TCP sockets that are bound and neither listen nor connect.
// It allocates a MIB_TCPTABLE2, or a MIB_TCP6TABLE2, on `heap`.
using GetBoundTable = ULONG WINAPI(void** table, HANDLE heap, ULONG flags);

struct Calls {
  decltype(GetExtendedTcpTable)* tcp_table;
  decltype(GetExtendedUdpTable)* udp_table;
  decltype(inet_ntop)* format;
};

const Calls* LoadCalls() {
  static const Calls calls{
      Load<decltype(GetExtendedTcpTable)>(L"iphlpapi.dll", "GetExtendedTcpTable"),
      Load<decltype(GetExtendedUdpTable)>(L"iphlpapi.dll", "GetExtendedUdpTable"),
      Load<decltype(inet_ntop)>(L"ws2_32.dll", "inet_ntop"),
  };
  return calls.tcp_table && calls.udp_table && calls.format ? &calls : nullptr;
}

uint64_t Now() {
  FILETIME now;
  GetSystemTimePreciseAsFileTime(&now);
  return uint64_t{now.dwHighDateTime} << 32 | now.dwLowDateTime;
}

struct Binding {
  Listener listener;
  Pid pid;
  uint64_t bound_by;  // when it was bound, or else listed; in the unit of Row::start
};

// The OWNER_MODULE tables, unlike the OWNER_PID ones, say when each socket was bound. `reply` is in
// words for the sake of its alignment, and stays empty on a system without this family.
Error Fetch(const Calls& calls, Protocol protocol, ULONG family, bool any_state,
            std::vector<uint64_t>& reply) {
  const auto tcp_class = any_state ? TCP_TABLE_OWNER_MODULE_ALL : TCP_TABLE_OWNER_MODULE_LISTENER;
  DWORD size = 16 * 1024;
  for (int growths = 0;; growths++) {
    reply.resize((size + size / 4) / sizeof reply[0]);
    size = static_cast<DWORD>(reply.size() * sizeof reply[0]);
    const DWORD result =
        protocol == kTcp
            ? calls.tcp_table(reply.data(), &size, FALSE, family, tcp_class, 0)
            : calls.udp_table(reply.data(), &size, FALSE, family, UDP_TABLE_OWNER_MODULE, 0);
    if (result == NO_ERROR) return {};
    if (result == ERROR_NOT_SUPPORTED && family == AF_INET6) {
      reply.clear();
      return {};
    }
    // A table that changes during the call can also fail it with STATUS_UNSUCCESSFUL.
    constexpr DWORD kUnsuccessful = 0xc0000001;
    if ((result != ERROR_INSUFFICIENT_BUFFER && result != kUnsuccessful) ||
        growths == kMaxGrowths) {
      SetLastError(result);
      return LastError(protocol == kTcp ? "GetExtendedTcpTable" : "GetExtendedUdpTable");
    }
  }
}

template <typename Address>
constexpr int kFamilyOf = sizeof(Address) == 4 ? AF_INET : AF_INET6;

// The low two bytes of `port` are the number, in network order.
template <typename Address>
Listener ToListener(const Calls& calls, Protocol protocol, const Address& address, DWORD port) {
  char text[INET6_ADDRSTRLEN] = "";
  calls.format(kFamilyOf<Address>, &address, text, sizeof text);
  return {protocol, text, static_cast<uint16_t>((port & 0xff) << 8 | (port >> 8 & 0xff)), {}};
}

// Whether it is a connection that our side has closed, which may outlast its process.
template <typename TcpEntry>
bool IsClosing(const TcpEntry& entry) {
  return entry.dwState > MIB_TCP_STATE_ESTAB && entry.dwState != MIB_TCP_STATE_CLOSE_WAIT;
}
bool IsClosing(const MIB_UDPROW_OWNER_MODULE&) { return false; }
bool IsClosing(const MIB_UDP6ROW_OWNER_MODULE&) { return false; }

template <typename MibTable, typename Entry, typename Address>
Error AppendBindings(const Calls& calls, const ListenerQuery& query, Protocol protocol,
                     Address Entry::*address, std::vector<Binding>& bindings) {
  if (!(query.protocols & protocol)) return {};
  constexpr int kFamily = kFamilyOf<Address>;
  std::vector<uint64_t> reply;
  if (Error error = Fetch(calls, protocol, kFamily, query.any_state, reply); error || reply.empty())
    return error;
  const uint64_t listed_at = Now();

  const auto* const table = reinterpret_cast<const MibTable*>(reply.data());
  const Entry* const entries = table->table;
  for (DWORD i = 0; i < table->dwNumEntries; i++) {
    const Entry& entry = entries[i];
    const Listener listener = ToListener(calls, protocol, entry.*address, entry.dwLocalPort);
    if (listener.port == 0 || !query.Wants(listener) || IsClosing(entry)) continue;
    const auto bound_at = static_cast<uint64_t>(entry.liCreateTimestamp.QuadPart);
    bindings.push_back(
        {listener, static_cast<Pid>(entry.dwOwningPid), bound_at != 0 ? bound_at : listed_at});
  }
  return {};
}

Error ListBindings(const ListenerQuery& query, std::vector<Binding>& bindings) {
  const Calls* const calls = LoadCalls();
  if (!calls) return {ENOSYS, "LoadLibraryExW", "iphlpapi.dll, which lists sockets, will not load"};
  if (Error error = AppendBindings<MIB_TCPTABLE_OWNER_MODULE>(
          *calls, query, kTcp, &MIB_TCPROW_OWNER_MODULE::dwLocalAddr, bindings)) {
    return error;
  }
  if (Error error = AppendBindings<MIB_TCP6TABLE_OWNER_MODULE>(
          *calls, query, kTcp, &MIB_TCP6ROW_OWNER_MODULE::ucLocalAddr, bindings)) {
    return error;
  }
  if (Error error = AppendBindings<MIB_UDPTABLE_OWNER_MODULE>(
          *calls, query, kUdp, &MIB_UDPROW_OWNER_MODULE::dwLocalAddr, bindings)) {
    return error;
  }
  return AppendBindings<MIB_UDP6TABLE_OWNER_MODULE>(
      *calls, query, kUdp, &MIB_UDP6ROW_OWNER_MODULE::ucLocalAddr, bindings);
}

template <typename MibTable, typename Entry, typename Address>
Error AppendOnlyBound(const ListenerQuery& query, const char* call, Address Entry::*address,
                      std::vector<Listener>& sockets) {
  auto* const get_table = Load<GetBoundTable>(L"iphlpapi.dll", call);
  void* reply = nullptr;
  const ULONG result = get_table ? get_table(&reply, GetProcessHeap(), 0) : ERROR_NOT_SUPPORTED;
  if (result == ERROR_NOT_SUPPORTED) return {};
  if (result != NO_ERROR) {
    SetLastError(result);
    return LastError(call);
  }
  const auto free_reply = [](void* memory) { HeapFree(GetProcessHeap(), 0, memory); };
  const std::unique_ptr<MibTable, decltype(free_reply)> table(static_cast<MibTable*>(reply),
                                                              free_reply);
  for (DWORD i = 0; table && i < table->dwNumEntries; i++) {
    const Entry& entry = static_cast<const Entry*>(table->table)[i];
    const Listener bound = ToListener(*LoadCalls(), kTcp, entry.*address, entry.dwLocalPort);
    if (query.Wants(bound)) sockets.push_back(bound);
  }
  return {};
}

// Whether the process that has `binding.pid` now, and started at `start`, is the one that bound the
// socket. A socket that a child has inherited goes on naming its binder after the binder's death.
// If that PID has been reused, the new process is younger than the socket.
Error IsBinder(const Binding& binding, uint64_t start, bool& is_binder) {
  is_binder = start <= binding.bound_by + kClockTick;
  if (!is_binder || start + kClockTick < binding.bound_by) return {};

  // The two dates are too close to order. So look for a child of a dead binder, which could have
  // inherited the socket: it names that PID as its parent, was born after the bind, and is older
  // than the process that has the PID now.
  Table tree;
  if (Error error = ReadTable({Scope::kTrees, {binding.pid}}, tree)) return error;
  is_binder = std::none_of(tree.rows.begin(), tree.rows.end(), [&](const Row& row) {
    return row.ppid == binding.pid && row.start + kClockTick >= binding.bound_by &&
           row.start < start;
  });
  return {};
}

}  // namespace

// The lists name the binders at no cost, so `query.among` would save nothing.
Error ReadListeners(const ListenerQuery& query, Listeners& found) {
  std::vector<Binding> bindings;
  if (Error error = ListBindings(query, bindings); error || bindings.empty()) return error;

  std::set<Pid> pids;
  for (const Binding& binding : bindings) {
    if (binding.pid > 0) pids.insert(binding.pid);
  }
  Table binders;
  if (Error error = ReadTable({Scope::kPids, {pids.begin(), pids.end()}}, binders)) return error;
  std::map<Pid, uint64_t> starts;
  for (const Row& row : binders.rows) {
    if (row.state != State::kZombie) starts.emplace(row.pid, row.start);
  }
  for (const Unreadable& entry : binders.unreadable) found.withheld.push_back(entry.pid);

  for (Binding& binding : bindings) {
    if (const auto start = starts.find(binding.pid); start != starts.end()) {
      bool is_binder = false;
      if (Error error = IsBinder(binding, start->second, is_binder)) return error;
      if (is_binder) binding.listener.Add({binding.pid, start->second});
    }
    found.sockets.push_back(std::move(binding.listener));
  }
  return {};
}

Error ListOpenSockets(const ListenerQuery& query, std::vector<Listener>& sockets) {
  std::vector<Binding> bindings;
  if (Error error = ListBindings(query, bindings)) return error;
  for (Binding& binding : bindings) sockets.push_back(std::move(binding.listener));
  if (Error error = AppendOnlyBound<MIB_TCPTABLE2>(query, "InternalGetBoundTcpEndpointTable",
                                                   &MIB_TCPROW2::dwLocalAddr, sockets)) {
    return error;
  }
  return AppendOnlyBound<MIB_TCP6TABLE2>(query, "InternalGetBoundTcp6EndpointTable",
                                         &MIB_TCP6ROW2::LocalAddr, sockets);
}

}  // namespace proctable
