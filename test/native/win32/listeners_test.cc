// Wine neither dates a socket nor keeps a dead binder's id, so these tests supply the table.
#include "listeners.h"

#include <cstring>
#include <vector>

#include "../harness.h"
#include "hooks.h"
#include "win32/process_handle.h"
// These need the definitions above, and each other's in this order.
#include <winsock2.h>
//
#include <ws2tcpip.h>
//
#include <iphlpapi.h>
#include <winternl.h>

extern "C" NTSTATUS NTAPI LdrGetProcedureAddress(HMODULE, ANSI_STRING*, ULONG, FARPROC*);

namespace {

using namespace proctable;

constexpr int64_t kTick = 156'250;  // the longest of Windows's coarse clock

constexpr uint16_t kOnlyBoundPort = 4000;

std::vector<MIB_TCPROW_OWNER_MODULE> tcp_rows;
DWORD tcp_failure = NO_ERROR;

DWORD WINAPI SuppliedTcpTable(void* reply, DWORD* size, BOOL, ULONG family, TCP_TABLE_CLASS,
                              ULONG) {
  if (family == AF_INET6) return ERROR_NOT_SUPPORTED;
  if (tcp_failure != NO_ERROR) return tcp_failure;
  const size_t bytes = tcp_rows.size() * sizeof tcp_rows[0];
  const DWORD capacity = *size;
  *size = static_cast<DWORD>(offsetof(MIB_TCPTABLE_OWNER_MODULE, table) + bytes);
  if (capacity < *size) return ERROR_INSUFFICIENT_BUFFER;
  auto* const table = static_cast<MIB_TCPTABLE_OWNER_MODULE*>(reply);
  table->dwNumEntries = static_cast<DWORD>(tcp_rows.size());
  std::memcpy(table->table, tcp_rows.data(), bytes);
  return NO_ERROR;
}

ULONG WINAPI SuppliedBoundTable(void** reply, HANDLE heap, ULONG) {
  auto* const table =
      static_cast<MIB_TCPTABLE2*>(HeapAlloc(heap, HEAP_ZERO_MEMORY, sizeof(MIB_TCPTABLE2)));
  table->dwNumEntries = 1;
  table->table[0].dwLocalPort = __builtin_bswap16(kOnlyBoundPort);
  *reply = table;
  return NO_ERROR;
}

FARPROC WINAPI HookedProcAddress(HMODULE module, const char* name) {
  if (std::strcmp(name, "GetExtendedTcpTable") == 0) {
    return reinterpret_cast<FARPROC>(reinterpret_cast<void (*)()>(SuppliedTcpTable));
  }
  if (std::strcmp(name, "InternalGetBoundTcpEndpointTable") == 0) {
    return reinterpret_cast<FARPROC>(reinterpret_cast<void (*)()>(SuppliedBoundTable));
  }
  const auto length = static_cast<USHORT>(std::strlen(name));
  ANSI_STRING text{length, length, const_cast<char*>(name)};
  FARPROC address = nullptr;
  return LdrGetProcedureAddress(module, &text, 0, &address) == 0 ? address : nullptr;
}

void SupplyListener(uint16_t port, DWORD pid, uint64_t bound_at) {
  MIB_TCPROW_OWNER_MODULE& row = tcp_rows.emplace_back();
  row.dwLocalAddr = 0x0100007f;
  row.dwLocalPort = 0xdead0000 | __builtin_bswap16(port);  // the high half is not initialised
  row.dwOwningPid = pid;
  row.liCreateTimestamp.QuadPart = static_cast<LONGLONG>(bound_at);
}

// Whether this process is taken to hold a socket that names it, and was bound `after` its start.
bool HoldsSocketBound(int64_t after) {
  ProcessHandle self;
  CHECK(!self.Open(static_cast<Pid>(GetCurrentProcessId())));
  tcp_rows.clear();
  SupplyListener(3000, GetCurrentProcessId(), self.start() + after);
  Listeners found;
  CHECK(!ReadListeners({kTcp}, found) && found.sockets.size() == 1);
  return !found.sockets[0].holders.empty();
}

// Lists a process that names this one's PID as its parent, and was born `after` this one's start.
void SupplyChild(int64_t after) {
  const auto pid = static_cast<Pid>(GetCurrentProcessId());
  ProcessHandle self;
  CHECK(!self.Open(pid));
  FakeList({{pid, 0, self.start(), u"self", {Thread(5)}},
            {0x7ffffff0, pid, self.start() + after, u"child", {Thread(5)}}});
}

}  // namespace

extern "C" {
auto* __imp_GetProcAddress = HookedProcAddress;
}

TEST(AProcessYoungerThanASocketIsNotItsHolder) {
  const DWORD pid = GetCurrentProcessId();
  ProcessHandle self;
  CHECK(!self.Open(static_cast<Pid>(pid)));
  tcp_rows.clear();
  SupplyListener(3000, pid, self.start() + 2 * kTick);
  SupplyListener(3001, pid, self.start() - kTick - 1);
  SupplyListener(3002, 0x7ffffff0, self.start());
  SupplyListener(3003, 0, self.start());

  Listeners found;
  CHECK(!ReadListeners({kTcp}, found) && found.sockets.size() == 4);
  const Listener& own = found.sockets[0];
  CHECK(own.address == "127.0.0.1" && own.port == 3000);
  CHECK(own.holders.size() == 1 && own.holders[0].start == self.start());
  for (size_t i = 1; i < 4; i++) CHECK(found.sockets[i].holders.empty());
}

TEST(ABindThatACoarseClockDatesBeforeItsProcessStillHasItsHolder) {
  CHECK(HoldsSocketBound(-1) && HoldsSocketBound(-kTick));
  SupplyChild(1);  // its own
  CHECK(HoldsSocketBound(-1));
  SupplyChild(-3 * kTick);  // an earlier holder's, too old to have inherited the socket
  CHECK(HoldsSocketBound(-1));
}

TEST(WithinATickTheHeirOfADeadBinderGivesAStrangerAway) {
  SupplyChild(-1);
  CHECK(!HoldsSocketBound(-kTick / 2));  // the bind has the coarse date
  CHECK(!HoldsSocketBound(kTick / 2));   // the processes have
  CHECK(HoldsSocketBound(2 * kTick));
}

TEST(ALongTableOfSocketsIsReadWholeAndAFailedOneIsAnError) {
  tcp_rows.clear();
  for (uint16_t port = 1; port <= 1000; port++) SupplyListener(port, 0, 0);
  Listeners found;
  CHECK(!ReadListeners({kTcp, 1000}, found) && found.sockets.size() == 1);
  tcp_failure = ERROR_NOT_ENOUGH_MEMORY;
  const Error error = ReadListeners({kTcp, 1000}, found);
  tcp_failure = NO_ERROR;
  CHECK(error.code == ENOMEM);
}

TEST(ASocketIsOpenIfItIsConnectedOrOnlyBoundAndNotOnceOurSideHasClosed) {
  tcp_rows.clear();
  for (uint16_t state = MIB_TCP_STATE_CLOSED; state <= MIB_TCP_STATE_DELETE_TCB; state++) {
    SupplyListener(state, 0, 0);
    tcp_rows.back().dwState = state;
  }
  ListenerQuery query{kTcp};
  query.any_state = true;
  std::vector<Listener> sockets;
  CHECK(!ListOpenSockets(query, sockets));
  std::vector<int> ports;
  for (const Listener& socket : sockets) ports.push_back(socket.port);
  CHECK(ports == std::vector<int>({1, 2, 3, 4, 5, MIB_TCP_STATE_CLOSE_WAIT, kOnlyBoundPort}));
}
