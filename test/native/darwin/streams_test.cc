#include "posix/streams.h"

#include <unistd.h>

#include "support.h"

static Socket UnixSocket(uint64_t id, uint64_t peer_id) {
  Socket socket;
  socket.protocol = 0;
  socket.id = id;
  socket.peer_id = peer_id;
  return socket;
}

// Gives us the near end of a new pair as `fd`, and returns the far end.
static Socket Pipe(int fd) {
  if (!procs.count(getpid())) Fork(1, getpid());
  const uint64_t id = 0xfeed00000000 + 2 * fd;
  procs[getpid()].sockets[fd] = UnixSocket(id, id + 1);
  return UnixSocket(id + 1, id);
}

// Beyond any PID that Linux gives to the test itself.
constexpr int kOrphan = 5000000;

static Proc& Orphan(int number, int fd, const Socket& socket) {
  Proc& orphan = Fork(1, kOrphan + number);
  orphan.sockets[fd] = socket;
  return orphan;
}

static Ints Writers(const Ints& near_ends, Ints numbers) {
  for (int& number : numbers) number += kOrphan;
  CHECK(!KeepWriters(near_ends, numbers));
  for (int& pid : numbers) pid -= kOrphan;
  return numbers;
}

TEST(AWriterHasAFarEndAsItsStdoutOrStderr) {
  const Socket out = Pipe(20), err = Pipe(21);
  for (const int fd : {0, 1, 2, 3}) Orphan(fd, fd, out);
  Orphan(4, 1, err);
  CHECK(Writers({20, 21}, {0, 1, 2, 3, 4}) == Ints{1, 2, 4});
  CHECK(Writers({21}, {0, 1, 2, 3, 4}) == Ints{4});
  CHECK(Writers({}, {1, 2, 4}).empty());
}

TEST(TheNearEndMakesNoWriter) {
  Orphan(0, 1, Pipe(20));
  Orphan(1, 1, procs[getpid()].sockets[20]);
  CHECK(Writers({20}, {0, 1}) == Ints{0});
}

TEST(ASocketOfAnotherKindMakesNoWriter) {
  // The ports of a TCP socket lie where a Unix socket has its peer.
  Socket tcp;
  tcp.foreign_port = 80;
  const uint64_t lookalike = ToFdInfo(tcp).psi.soi_proto.pri_un.unsi_conn_so;
  Pipe(20);
  procs[getpid()].sockets[20].id = lookalike;
  Orphan(0, 1, tcp);
  Orphan(1, 1, UnixSocket(1, lookalike));
  CHECK(Writers({20}, {0, 1}) == Ints{1});
}

TEST(AWithheldIdDoesNotMatchASocketWithNoPeer) {
  Pipe(20);
  procs[getpid()].sockets[20].id = 0;
  Orphan(0, 1, UnixSocket(1, 0));
  CHECK(Writers({20}, {0}).empty());
}

TEST(WhatCannotBeReadMakesNoWriterAndNoError) {
  const Socket out = Pipe(20);
  Orphan(0, 1, out);
  Orphan(1, 1, out).uid = 0;
  Exit(Orphan(2, 1, out).pid);
  // Each follows a writer, whose answer must not be taken for its own.
  for (const int unreadable : {1, 2, 3}) CHECK(Writers({20, 99}, {0, unreadable}) == Ints{0});
  failures["fdinfo"] = EPERM;
  CHECK(Writers({20}, {0}).empty());
}
