#include "listeners.h"

#include <unistd.h>

#include "support.h"

namespace {

constexpr int kRootUid = 0;

Proc& ForkAs(int uid, int pid) {
  Proc& proc = Fork(1, pid);
  proc.uid = proc.real_uid = uid;
  return proc;
}

// Every Mac has this socket, by which the back end knows that the kernel's list is whole.
void StartResponder() { Hold(ForkAs(65, 90).pid, {IPPROTO_UDP, "0.0.0.0", 5353}); }

Listeners Listen(uint16_t port, uint32_t protocols = kTcp | kUdp, Ints among = {}) {
  Listeners found;
  CHECK(!ReadListeners({protocols, port, among}, found));
  return found;
}

// Such as "tcp ::1 80 100,101; ".
std::string Summarize(const Listeners& found) {
  std::string text;
  for (const Listener& socket : found.sockets) {
    text += (socket.protocol == kTcp ? "tcp " : "udp ") + socket.address + " ";
    text += std::to_string(socket.port);
    for (const Holder& holder : socket.holders) {
      CHECK(holder.start == procs.at(holder.pid).start);
      text += (&holder == socket.holders.data() ? " " : ",") + std::to_string(holder.pid);
    }
    text += "; ";
  }
  return text;
}

void CheckEveryKindOfSocket() {
  StartResponder();
  for (const int pid : {100, 101, 102}) Fork(1, pid);
  const Socket shared = Hold(100, {IPPROTO_TCP, "127.0.0.1", 3000});
  Hold(100, shared);
  Hold(101, shared);
  Hold(101, {IPPROTO_TCP, "::", 3000});
  Hold(100, {IPPROTO_UDP, "::1", 3000});
  Hold(100, {IPPROTO_TCP, "0.0.0.0", 3001});
  Hold(102, {IPPROTO_TCP, "127.0.0.1", 50000, 3000});  // a client
  Hold(102, {IPPROTO_TCP, "127.0.0.1", 3000, 50000});  // the connection that it got
  Hold(102, {IPPROTO_UDP, "127.0.0.1", 50000, 3000});
  Hold(102, {0, "::", 3000});  // of the Unix domain

  CHECK(Summarize(Listen(3000)) ==
        "tcp 127.0.0.1 3000 100,101; tcp :: 3000 101; udp ::1 3000 100; ");
  CHECK(Summarize(Listen(3000, kUdp)) == "udp ::1 3000 100; ");
  CHECK(Listen(0, kTcp).sockets.size() == 3);
  if (!lists_only_own_sockets) CHECK(Listen(50000).sockets.empty());  // a probe would find it taken
  CHECK(Summarize(Listen(3001, kTcp, {100})) == "tcp 0.0.0.0 3001 100; ");
}

}  // namespace

TEST(ListenersHaveEveryHolderAndNoClient) { CheckEveryKindOfSocket(); }

TEST(ListenersAreFoundThoughTheListIsFiltered) {
  lists_only_own_sockets = true;
  CheckEveryKindOfSocket();
}

TEST(ListenersAreFoundThoughTheListIsRefused) {
  failures["net.inet.tcp.pcblist_n"] = EPERM;
  EnterSandbox();
  Hold(Fork(1, 100).pid, {IPPROTO_TCP, "::1", 3000});
  CHECK(Summarize(Listen(3000)) == "tcp ::1 3000 100; ");
}

TEST(AFreePortReadsNoProcess) {
  StartResponder();
  const Listeners found = Listen(3000);
  CHECK(found.sockets.empty() && found.withheld.empty());
  CHECK(calls["all"] + calls["info1"] + calls["bind"] == 0);
}

TEST(AnotherUsersListenerIsHeldByNobodySeen) {
  StartResponder();
  Hold(ForkAs(kRootUid, 100).pid, {IPPROTO_TCP, "127.0.0.1", 3000});
  const Listeners found = Listen(3000);
  CHECK(Summarize(found) == "tcp 127.0.0.1 3000; ");
  CHECK(found.withheld == Ints({1, 90, 100}));
}

TEST(WhereTheListIsFilteredThePortIsProbed) {
  lists_only_own_sockets = true;
  StartResponder();
  Hold(ForkAs(kRootUid, 100).pid, {IPPROTO_TCP, "::1", 3000});
  // One that root made and handed to us is listed, and must not pass for a whole list.
  Hold(Fork(1, getpid()).pid, {IPPROTO_TCP, "::1", 80}).uid = kRootUid;
  CHECK(Summarize(Listen(3000)) == "tcp :: 3000; ");
  CHECK(Summarize(Listen(5353)) == "udp 0.0.0.0 5353; ");
  const Listeners unused = Listen(3001);
  CHECK(unused.sockets.empty() && unused.withheld.empty());

  failures["bind"] = EPERM;
  Listeners found;
  CHECK(ReadListeners({kTcp, 3001}, found).code == EPERM);
}

TEST(ASocketClosedDuringTheSearchIsDropped) {
  StartResponder();
  Hold(Fork(1, 100).pid, {IPPROTO_TCP, "127.0.0.1", 3000});
  Before("info1", [] { Reap(100); });
  const Listeners found = Listen(3000);
  CHECK(found.sockets.empty() && found.withheld.empty());
}

TEST(ASocketIsFollowedToADaemon) {
  StartResponder();
  const Socket socket = Hold(Fork(1, 100).pid, {IPPROTO_TCP, "127.0.0.1", 3000});
  Before("info1", [&] {
    Hold(Fork(100, 101).pid, socket);
    Reap(100);
  });
  CHECK(Summarize(Listen(3000)) == "tcp 127.0.0.1 3000 101; ");
}

TEST(EachUserSpaceFlowIsAListenerOfItsOwner) {
  StartResponder();
  Fork(1, 100).flows = {{IPPROTO_TCP, "0.0.0.0", 3000}, {IPPROTO_TCP, "::1", 3001}};
  Fork(1, 101).flows = {{IPPROTO_TCP, "::1", 3000}, {IPPROTO_TCP, "::1", 50000, 3000}};
  ForkAs(kRootUid, 102).flows = {{IPPROTO_UDP, "0.0.0.0", 3000}};
  Hold(101, {IPPROTO_TCP, "127.0.0.1", 3002});
  CHECK(Summarize(Listen(3000)) ==
        "tcp 0.0.0.0 3000 100; tcp ::1 3000 101; udp 0.0.0.0 3000 102; ");
  CHECK(Summarize(Listen(0, kTcp)) ==
        "tcp 127.0.0.1 3002 101; tcp 0.0.0.0 3000 100; tcp ::1 3001 100; tcp ::1 3000 101; ");
  CHECK(Summarize(Listen(3001, kTcp, {100})) == "tcp ::1 3001 100; ");
}

TEST(AFlowIsNotGivenToTheNextHolderOfItsOwnersPid) {
  StartResponder();
  Fork(1, 100).flows = {{IPPROTO_TCP, "0.0.0.0", 3000}};
  Before("all", [] { Recycle(100); });
  CHECK(Listen(3000).sockets.empty());
}

// It has uid 0 whoever owns it.
TEST(AFlowDoesNotMakeAFilteredListPassForWhole) {
  lists_only_own_sockets = true;
  Fork(1, 100).flows = {{IPPROTO_UDP, "0.0.0.0", 4000}};
  Hold(Fork(1, 101).pid, {IPPROTO_TCP, "::1", 3000});
  CHECK(Summarize(Listen(3000)) == "tcp ::1 3000 101; ");
}

TEST(AListThatOutgrowsItsBufferIsFetchedAgain) {
  StartResponder();
  ForkAs(kRootUid, 100);
  Before("net.inet.tcp.pcblist_n", [] {
    Before("net.inet.tcp.pcblist_n", [] {
      for (int port = 3000; port < 3050; ++port) Hold(100, {IPPROTO_TCP, "::", port});
    });
  });
  CHECK(Listen(0, kTcp).sockets.size() == 50);
}

TEST(AConnectedSocketIsOpenThoughItDoesNotListen) {
  StartResponder();
  Hold(Fork(1, 100).pid, {IPPROTO_TCP, "127.0.0.1", 50000, 3000});
  Hold(100, {IPPROTO_UDP, "::1", 50000, 3000});
  ListenerQuery query{kTcp | kUdp, 50000};
  query.any_state = true;
  Listeners found;
  CHECK(!ListOpenSockets(query, found.sockets));
  CHECK(Summarize(found) == "tcp 127.0.0.1 50000; udp ::1 50000; ");
}

TEST(OnlyASocketOfBothVersionsIsDualStack) {
  StartResponder();
  Fork(1, 100);
  for (const char* address : {"::", "::1", "0.0.0.0"}) Hold(100, {IPPROTO_TCP, address, 3000});
  const Listeners found = Listen(3000);
  CHECK(found.sockets.size() == 3);
  for (const Listener& it : found.sockets) CHECK(it.dual_stack == (it.address == "::"));
}
